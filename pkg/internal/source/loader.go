// Package source fetches a set's CRDs from wherever its spec points.
//
// Each kind of source has a file of its own and only finds files. Which of them
// are read, the limits and the parsing are the same for all.
package source

import (
	"context"
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Spec is all that decides what a set's revisions hold.
type Spec struct {
	v1alpha1.Source
	Patches []v1alpha1.Patch
}

// SpecOf returns a set's Spec.
func SpecOf(set *v1alpha1.CRDSet) Spec {
	return Spec{Source: set.Spec.Source, Patches: set.Spec.Patches}
}

// Content is one version of a source.
type Content struct {
	// Bundle holds the CRDs.
	Bundle *manifest.Bundle
	// Origin says where they came from: for Git, the full commit hash.
	Origin string
	// ChangeCause says why they changed, if known: for Git, the commit's subject.
	ChangeCause string
}

// A kind is one sort of source.
type kind interface {
	// poll finds out as cheaply as it can what the source holds. Whatever it
	// opens stays open until ctx ends.
	poll(ctx context.Context) (offer, error)
}

// An offer is a version of a source that has not been downloaded yet.
type offer struct {
	// version changes whenever the content may have.
	version  string
	download func() (snapshot, error)
}

// A snapshot is a downloaded version.
type snapshot struct {
	// tree is walked for files. A kind that has no folders sets files instead.
	tree  *tree
	files []manifest.File

	origin, changeCause string
	// final says that the source can never offer anything else.
	final bool
}

// Loader polls one source. It is not safe for concurrent use, and holds nothing
// open between polls.
type Loader struct {
	spec Spec
	kind kind
	last outcome
}

// An outcome is what came of a version, and would come of it again.
type outcome struct {
	version string
	final   bool
	content *Content
	err     error
}

// NewLoader returns a Loader for spec. Load reports any mistake in it.
func NewLoader(spec Spec, env Env) *Loader {
	l := loaderOfKind(spec.Source, env)
	l.spec = spec
	if l.last.content != nil {
		l.last.content, l.last.err = spec.Refine(l.last.content)
	}
	return l
}

func loaderOfKind(spec v1alpha1.Source, env Env) *Loader {
	switch {
	case spec.Git != nil:
		return &Loader{kind: gitSource{spec: *spec.Git, env: env}}
	case spec.Helm != nil:
		return &Loader{kind: &helmSource{spec: *spec.Helm, env: env}}
	case spec.OCI != nil:
		return &Loader{kind: ociSource{*spec.OCI, env}}
	case spec.HTTP != nil:
		return &Loader{kind: &httpSource{spec: *spec.HTTP, env: env}}
	case spec.Flux != nil:
		return &Loader{kind: fluxSource{*spec.Flux, env}}
	case spec.ConfigMap != nil:
		return &Loader{kind: configMapSource{spec.ConfigMap.Name, env}}
	case spec.Directory != nil:
		return &Loader{kind: directorySource{spec.Directory.Path, env.Root}}
	case len(spec.Definitions) > 0:
		return &Loader{last: define(spec.Definitions)}
	}
	return &Loader{last: outcome{final: true, err: invalidf("the source is empty: set one of git, helm, oci, http, flux, configMap, directory and definitions")}}
}

// SecretName names the Secret that loading spec reads, or is "" if it reads none.
func SecretName(spec v1alpha1.Source) string {
	var ref *v1alpha1.LocalReference
	switch {
	case spec.Git != nil:
		ref = spec.Git.SecretRef
	case spec.Helm != nil:
		ref = spec.Helm.SecretRef
	case spec.OCI != nil:
		ref = spec.OCI.SecretRef
	case spec.HTTP != nil:
		ref = spec.HTTP.SecretRef
	}
	if ref == nil {
		return ""
	}
	return ref.Name
}

// Load polls the source once. If there is nothing new it downloads and parses
// nothing, and returns the same *Content, or the same error, as before.
func (l *Loader) Load(ctx context.Context) (*Content, error) {
	if l.last.final {
		return l.last.content, l.last.err
	}
	ctx, cancel := withTimeout(ctx, loadTimeout)
	defer cancel()

	offered, err := l.kind.poll(ctx)
	if err != nil {
		return nil, err
	}
	if offered.version == l.last.version {
		return l.last.content, l.last.err
	}
	var content *Content
	snap, err := offered.download()
	if err == nil {
		content, err = snap.parse(ctx)
	}
	if err == nil {
		content, err = l.spec.Refine(content)
	}
	if err == nil || IsInvalid(err) {
		l.last = outcome{version: offered.version, final: snap.final, content: content, err: err}
	}
	return content, err
}

func (s snapshot) parse(ctx context.Context) (*Content, error) {
	files := s.files
	if s.tree != nil {
		var err error
		if files, err = s.tree.read(ctx, &budget{}); err != nil {
			return nil, fmt.Errorf("%s: %w", s.origin, err)
		}
	}
	bundle, err := manifest.Parse(files...)
	if err != nil {
		return nil, invalidf("%s: %w", s.origin, err)
	}
	return &Content{Bundle: bundle, Origin: s.origin, ChangeCause: summary(s.changeCause)}, nil
}

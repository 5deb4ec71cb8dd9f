// Package source fetches a set's CRDs from wherever its spec points.
//
// Each kind of source only finds files: git, oci, web and helm in packages of
// their own. Which of the files are read, the limits and the parsing are the same
// for all.
package source

import (
	"context"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/git"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/pkg/internal/source/oci"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Spec is all that decides what a set's revisions hold.
type Spec struct {
	v1alpha1.Source
	Patches []v1alpha1.Patch
	// The tag keeps the hash of a Spec that has none as it was stored.
	Conversions []v1alpha1.Conversion `json:",omitempty"`
}

// SpecOf returns a set's Spec.
func SpecOf(set *v1alpha1.CRDSet) Spec {
	return Spec{Source: set.Spec.Source, Patches: set.Spec.Patches, Conversions: set.Spec.Conversions}
}

// Env is what the hub lends to its sources.
type Env = fetch.Env

// IsInvalid reports whether err says that the spec or the content is wrong or
// empty, so that only a change to one of them will help. Any other error says
// that the source could not be fetched.
func IsInvalid(err error) bool { return fault.IsInvalid(err) }

// Content is one version of a source.
type Content struct {
	// Bundle holds the CRDs.
	Bundle *manifest.Bundle
	// Origin says where they came from: for Git, the full commit hash.
	Origin string
	// ChangeCause says why they changed, if known: for Git, the commit's subject.
	ChangeCause string
	// Note says which values were left out because a chart renders them anew each
	// time, if any were.
	Note string

	// renderings are those of the charts that [Spec.Refine] has yet to compare.
	renderings []*helm.Rendering
	// faultPrefix names the version in the error of a faulty CRD, which Refine reports.
	faultPrefix string
}

// Loader polls one source. It is not safe for concurrent use, and holds nothing
// open between polls.
type Loader struct {
	spec Spec
	env  Env
	kind fetch.Source
	// charts is set for a helm source.
	charts *Charts
	last   outcome
}

// An outcome is what came of a version, and would come of it again.
type outcome struct {
	version string
	// keys is the digest of those that it was verified with.
	keys    string
	final   bool
	content *Content
	err     error
}

// NewLoader returns a Loader for spec. Load reports any mistake in it.
func NewLoader(spec Spec, env Env) *Loader {
	l := loaderOfKind(spec.Source, env)
	l.spec, l.env = spec, env
	if l.last.content != nil {
		l.last.content, l.last.err = spec.Refine(l.last.content)
	}
	return l
}

func loaderOfKind(spec v1alpha1.Source, env Env) *Loader {
	switch {
	case spec.Git != nil:
		return &Loader{kind: git.Source{Spec: *spec.Git, Env: env}}
	case spec.Helm != nil:
		release, err := helm.ReleaseOf(*spec.Helm)
		if err != nil {
			return &Loader{last: outcome{final: true, err: err}}
		}
		return &Loader{kind: &helm.Source{Spec: *spec.Helm, Env: env}, charts: &Charts{Release: release}}
	case spec.OCI != nil:
		return &Loader{kind: oci.Source{Spec: *spec.OCI, Env: env}}
	case spec.HTTP != nil:
		return &Loader{kind: &web.Source{Spec: *spec.HTTP, Env: env}}
	case spec.Flux != nil:
		return &Loader{kind: fluxSource{*spec.Flux, env}}
	case spec.ConfigMap != nil:
		return &Loader{kind: configMapSource{spec.ConfigMap.Name, env}}
	case spec.Directory != nil:
		return &Loader{kind: directorySource{spec.Directory.Path, env.Root}}
	case len(spec.Definitions) > 0:
		return &Loader{last: define(spec.Definitions)}
	}
	return &Loader{last: outcome{final: true, err: fault.Invalidf("the source is empty: set one of git, helm, oci, http, flux, configMap, directory and definitions")}}
}

// SecretName names the Secret that loading spec reads, or is "" if it reads none.
func SecretName(spec v1alpha1.Source) string {
	if ref := *secretRef(spec); ref != nil {
		return ref.Name
	}
	return ""
}

// secretRef returns that field of the source's kind, or a spare one if it has none.
func secretRef(spec v1alpha1.Source) **v1alpha1.LocalReference {
	switch {
	case spec.Git != nil:
		return &spec.Git.SecretRef
	case spec.Helm != nil:
		return &spec.Helm.SecretRef
	case spec.OCI != nil:
		return &spec.OCI.SecretRef
	case spec.HTTP != nil:
		return &spec.HTTP.SecretRef
	}
	return new(*v1alpha1.LocalReference)
}

// Load polls the source once. If there is nothing new it downloads and parses
// nothing, and returns the same *Content, or the same error, as before.
func (l *Loader) Load(ctx context.Context) (*Content, error) {
	ctx, cancel := fetch.WithTimeout(ctx, fetch.LoadTimeout)
	defer cancel()

	poll, keys, err := l.poller(ctx)
	if err != nil {
		return nil, err
	}
	if keys != l.last.keys {
		l.last = outcome{}
	}
	if l.last.final {
		return l.last.content, l.last.err
	}
	offered, err := poll(ctx)
	if err != nil {
		return nil, err
	}
	if offered.Version == l.last.version {
		return l.last.content, l.last.err
	}
	var content *Content
	got, err := offered.Download()
	if err == nil {
		content, err = l.parse(ctx, got)
	}
	if err == nil {
		content, err = l.spec.Refine(content)
	}
	if err == nil || fault.IsInvalid(err) {
		l.last = outcome{version: offered.Version, keys: keys, final: got.Final, content: content, err: err}
	}
	return content, err
}

// poller returns how to poll the source, and the digest of the keys that this verifies with.
func (l *Loader) poller(ctx context.Context) (poll func(context.Context) (fetch.Offer, error), keysDigest string, err error) {
	signed, canVerify := l.kind.(fetch.Signed)
	switch {
	case l.spec.Verify == nil, l.kind == nil && l.last.err != nil:
		return func(ctx context.Context) (fetch.Offer, error) { return l.kind.Poll(ctx) }, "", nil
	case !canVerify:
		return nil, "", fault.Invalidf("this kind of source cannot be verified: remove verify")
	}
	keys, err := fetch.ReadKeys(ctx, l.env, l.spec.Verify.SecretRef.Name)
	return func(ctx context.Context) (fetch.Offer, error) { return signed.PollSigned(ctx, keys) }, keys.Digest(), err
}

func (l *Loader) parse(ctx context.Context, got fetch.Download) (*Content, error) {
	r := reader{charts: l.charts}
	files, err := r.readDownload(ctx, got)
	if err != nil {
		return nil, excerpt.Escaped(err)
	}
	bundle, err := manifest.ParseDraft(files...)
	if err != nil {
		return nil, fault.Invalidf("%s: %w", got.Origin, err)
	}
	return &Content{Bundle: bundle, Origin: got.Origin, ChangeCause: fault.Summary(got.ChangeCause), renderings: r.renderings, faultPrefix: got.Origin + ": "}, nil
}

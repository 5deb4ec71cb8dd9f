package source

import (
	"context"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/git"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/pkg/internal/source/oci"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

// cutInnerPath splits ADDRESS//PATH?QUERY into ADDRESS?QUERY and PATH, which is
// how kustomize and Terraform name a folder in a repository or an archive.
func cutInnerPath(argument string) (address, path string) {
	start, end := 0, len(argument)
	if isURL(argument) {
		start = strings.Index(argument, "://") + len("://")
		if i := strings.IndexAny(argument[start:], "?#"); i >= 0 {
			end = start + i
		}
	} else if i := strings.Index(argument, "?ref="); i >= 0 {
		end = i
	}
	before, path, _ := strings.Cut(argument[start:end], "//")
	return argument[:start] + before + argument[end:], path
}

var archiveName = regexp.MustCompile(`(?i)\.(tar|tar\.gz|tgz|zip)([?#]|$)`)

// cutArchivePath leaves a // alone unless it follows the name of an archive.
func cutArchivePath(argument string) (address, path string) {
	if address, path = cutInnerPath(argument); archiveName.MatchString(address) {
		return address, path
	}
	return argument, ""
}

var gitArgument = regexp.MustCompile(`^(git::|ssh://|git@[^/]+:|https?://[^/?#]+/[^?#]*\.git/?($|[?#]))`)

// remoteKind returns the source that an argument of -f stands for, or nil if it
// is a file, a folder or a plain URL.
func remoteKind(argument string) (fetch.Source, error) {
	address, inner := cutInnerPath(argument)
	env := Env{CommandLine: true}
	switch {
	case isURL(argument) && strings.HasPrefix(argument, "helm+"):
		return chartArgument(strings.TrimPrefix(argument, "helm+"), env)
	case strings.HasPrefix(address, "oci://"):
		return chartOrArtifact{oci.Source{Spec: v1alpha1.OCISource{Ref: address, Path: inner}, Env: env}}, nil
	case !gitArgument.MatchString(address):
		return nil, nil
	}
	address, query, _ := strings.Cut(strings.TrimPrefix(address, "git::"), "?")
	ref, ok := strings.CutPrefix(query, "ref=")
	if query != "" && (!ok || strings.Contains(ref, "&")) {
		return nil, fault.Invalidf("a Git URL has the form REPOSITORY[//PATH][?ref=REF]")
	}
	source := git.Source{Spec: v1alpha1.GitSource{URL: address, Ref: ref, Path: inner}, Env: env}
	if u, err := web.ParseURL(address); err == nil && u.User != nil {
		source.Login, u.User = u.User, nil
		source.Spec.URL = u.String()
	}
	return source, nil
}

// chartArgument reads REPOSITORY/CHART[@VERSION].
func chartArgument(address string, env Env) (fetch.Source, error) {
	repository, last := path.Split(address)
	name, version, _ := strings.Cut(last, "@")
	if u, err := url.Parse(repository); err != nil || u.Host == "" || name == "" {
		return nil, fault.Invalidf("a chart in a repository has the form helm+https://HOST/PATH/CHART[@VERSION], or helm+oci://…")
	}
	return &helm.Source{Spec: v1alpha1.HelmSource{Repository: repository, Chart: name, Version: version}, Env: env}, nil
}

// A chartOrArtifact is an oci:// argument. Only the registry knows which it is.
type chartOrArtifact struct{ oci.Source }

func (c chartOrArtifact) Poll(ctx context.Context) (fetch.Offer, error) {
	if c.Spec.Path != "" {
		return c.Source.Poll(ctx)
	}
	packed, isChart, err := helm.Pull(ctx, c.Env, c.Spec.Ref)
	if err == nil && !isChart {
		return c.Source.Poll(ctx)
	}
	return fetch.Offer{Download: func() (fetch.Download, error) { return fetch.Download{Chart: packed, Origin: c.Spec.Ref}, nil }}, err
}

// readRemote loads a source once, and returns a download of Files.
func (r *reader) readRemote(ctx context.Context, source fetch.Source) (fetch.Download, error) {
	ctx, cancel := fetch.WithTimeout(ctx, fetch.LoadTimeout)
	defer cancel()
	offered, err := source.Poll(ctx)
	if err != nil {
		return fetch.Download{}, err
	}
	got, err := offered.Download()
	if err != nil {
		return fetch.Download{}, err
	}
	files, err := r.readDownload(ctx, got)
	return fetch.Download{Files: files, Origin: got.Origin, ChangeCause: got.ChangeCause}, err
}

package source

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/pkg/internal/source/kustomize"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Charts renders the charts of a source.
type Charts struct {
	helm.Release
	// Rendered says whether there has been one.
	Rendered bool
}

// LoadPaths reads the arguments of the command line's -f as one source. Each is
// a file, a folder, an archive, a chart, an http(s) or Git URL, an oci://
// reference, or "-" for stdin. The result has to go through [Spec.Refine].
func (c *Charts) LoadPaths(ctx context.Context, paths []string, stdin io.Reader) (*Content, error) {
	if len(paths) == 0 {
		return nil, fault.Invalidf("nothing to read: give a file, a folder, a URL or - with -f")
	}
	var (
		files []manifest.File
		first fetch.Download
	)
	r, seen := reader{charts: c}, map[string]bool{}
	for _, path := range paths {
		if seen[path] {
			continue
		}
		seen[path] = true
		found, err := r.readArgument(ctx, path, stdin)
		if err != nil {
			return nil, excerpt.Escaped(err)
		}
		if len(seen) == 1 {
			first = found
		}
		files = append(files, found.Files...)
	}
	bundle, err := manifest.ParseDraft(files...)
	if err != nil {
		return nil, fault.Invalid(err)
	}
	return &Content{Bundle: bundle, Origin: fault.AndMore(first.Origin, len(seen)-1), ChangeCause: fault.Summary(first.ChangeCause), renderings: r.renderings}, nil
}

// readArgument returns a download of Files.
func (r *reader) readArgument(ctx context.Context, argument string, stdin io.Reader) (fetch.Download, error) {
	remote, err := remoteKind(argument)
	switch {
	case err != nil:
		return fetch.Download{}, err
	case remote != nil:
		return r.readRemote(ctx, remote)
	}
	files, err := r.readPath(ctx, argument, stdin)
	return fetch.Download{Files: files, Origin: fault.Describe(argument)}, err
}

func isURL(path string) bool { return strings.Contains(path, "://") }

func (r *reader) readPath(ctx context.Context, path string, stdin io.Reader) ([]manifest.File, error) {
	path, inner := cutArchivePath(path)
	name := fault.Describe(path)
	if path == "-" {
		return r.readStream(ctx, name, inner, func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil })
	}
	if isURL(path) {
		data, err := web.ReadURL(ctx, path)
		if err != nil {
			return nil, err
		}
		return r.readBlob(ctx, fetch.Blob{Name: name, Data: data, Path: inner})
	}
	if folder, ok := helm.FindOnDisk(path); ok {
		path = folder
	} else if kustomization, ok := kustomize.FindOnDisk(path); ok {
		return r.build(ctx, kustomization)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, tree.LookupError(path, false, err)
	}
	if !info.IsDir() {
		// The user named it, so it may be a link to anywhere, or a shell's pipe.
		return r.readStream(ctx, name, inner, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	t, release, err := tree.InClone(path)
	if err != nil {
		return nil, err
	}
	defer release()
	t.Prefix = filepath.ToSlash(path)
	return r.readTree(ctx, t)
}

// readStream returns when ctx ends even though a read from a terminal or a pipe
// cannot be interrupted.
func (r *reader) readStream(ctx context.Context, name, inner string, open func() (io.ReadCloser, error)) ([]manifest.File, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		stream, err := open()
		if err == nil {
			data, err = fetch.ReadBlob(name, stream, -1)
			_ = stream.Close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return r.readBlob(ctx, fetch.Blob{Name: name, Data: data, Path: inner})
	case <-ctx.Done():
		return nil, fmt.Errorf("reading %s: %w", name, context.Cause(ctx))
	}
}

package source

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// LoadPaths reads the arguments of the command line's -f as one source. Each is
// a file, a folder, an archive, a chart, an http(s) or Git URL, an oci://
// reference, or "-" for stdin.
func (c *Charts) LoadPaths(ctx context.Context, paths []string, stdin io.Reader) (*Content, error) {
	if len(paths) == 0 {
		return nil, invalidf("nothing to read: give a file, a folder, a URL or - with -f")
	}
	var (
		files []manifest.File
		total budget
		first snapshot
	)
	seen := map[string]bool{}
	for _, path := range paths {
		if seen[path] {
			continue
		}
		seen[path] = true
		found, err := c.readArgument(ctx, path, stdin, &total)
		if err != nil {
			return nil, err
		}
		if len(seen) == 1 {
			first = found
		}
		files = append(files, found.files...)
	}
	bundle, err := manifest.Parse(files...)
	if err != nil {
		return nil, invalidError{err}
	}
	return &Content{Bundle: bundle, Origin: andMore(first.origin, len(seen)-1), ChangeCause: summary(first.changeCause)}, nil
}

func (c *Charts) readArgument(ctx context.Context, argument string, stdin io.Reader, total *budget) (snapshot, error) {
	if chart, isChart, err := c.readRemote(ctx, argument, total); isChart {
		return chart, err
	}
	remote, err := remoteKind(argument)
	switch {
	case err != nil:
		return snapshot{}, err
	case remote != nil:
		return c.readKind(ctx, remote, total)
	}
	files, err := c.readPath(ctx, argument, stdin, total)
	return snapshot{files: files, origin: describe(argument)}, err
}

func isURL(path string) bool { return strings.Contains(path, "://") }

func (c *Charts) readPath(ctx context.Context, path string, stdin io.Reader, total *budget) ([]manifest.File, error) {
	path, inner := cutArchivePath(path)
	name := describe(path)
	if path == "-" {
		return c.readStream(ctx, name, inner, total, func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil })
	}
	if isURL(path) {
		data, err := readURL(ctx, path)
		if err != nil {
			return nil, err
		}
		return filesIn(ctx, name, data, inner, c, total)
	}
	if folder, ok := localChart(path); ok {
		path = folder
	} else if t, folder, ok := localKustomization(path); ok {
		// As with kubectl, each kustomization may read only the files beneath it.
		return t.kustomize(ctx, folder, types.LoadRestrictionsRootOnly, total)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, lookupError(path, false, err)
	}
	if !info.IsDir() {
		// The user named it, so it may be a link to anywhere, or a shell's pipe.
		return c.readStream(ctx, name, inner, total, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	t, release, err := diskTree(path)
	if err != nil {
		return nil, err
	}
	defer release()
	t.prefix, t.charts = filepath.ToSlash(path), c
	return t.read(ctx, total)
}

// readStream returns when ctx ends even though a read from a terminal or a pipe
// cannot be interrupted.
func (c *Charts) readStream(ctx context.Context, name, inner string, total *budget, open func() (io.ReadCloser, error)) ([]manifest.File, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		r, err := open()
		if err == nil {
			data, err = readFileOrArchive(name, r, -1)
			_ = r.Close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return filesIn(ctx, name, data, inner, c, total)
	case <-ctx.Done():
		return nil, fmt.Errorf("reading %s: %w", name, context.Cause(ctx))
	}
}

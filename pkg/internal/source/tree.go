package source

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A tree is a file or folder in a file system that may not be left.
type tree struct {
	// fsys need not follow symbolic links, only report them, as an fs.ReadLinkFS.
	fsys fs.FS
	// path is as the user wrote it, relative to the top of fsys.
	path string
	// locations are the absolute paths of fsys, if it is on disk.
	locations []string
	// prefix goes before the names of files in messages.
	prefix string
	// charts renders the path if it is a chart. The hub has no values for that.
	charts *Charts
}

// An entry is a file or folder of a tree.
type entry struct {
	name     string // as the user knows it
	resolved string // with no symbolic link left in it
	info     fs.FileInfo
}

// read returns the tree's manifests.
func (t *tree) read(ctx context.Context, total *budget) ([]manifest.File, error) {
	if folder, ok := t.chart(); ok && t.charts != nil {
		return t.charts.renderFolder(ctx, t, folder, total)
	}
	if folder, ok := t.kustomization(); ok {
		// It may draw on all of the tree.
		return t.kustomize(ctx, folder, types.LoadRestrictionsNone, total)
	}
	found, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	// Refuse what is too large before any of it is in memory.
	estimate := *total
	for _, e := range found {
		if err := estimate.spend(e.name, e.info.Size()); err != nil {
			return nil, err
		}
	}
	files := make([]manifest.File, len(found))
	for i, e := range found {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		data, err := t.readEntry(e, total)
		if err != nil {
			return nil, err
		}
		files[i] = manifest.File{Name: e.name, Data: data}
	}
	return files, nil
}

// readEntry reads one file of the tree.
func (t *tree) readEntry(file entry, total *budget) ([]byte, error) {
	if !file.info.Mode().IsRegular() {
		return nil, errNotRegular(file)
	}
	f, err := t.fsys.Open(file.resolved)
	if err != nil {
		return nil, err
	}
	data, err := total.read(file.name, f)
	return data, errors.Join(err, f.Close())
}

func errNotRegular(file entry) error {
	return invalidf("%s is not a regular file; pipes, devices and Git submodules are not read", file.name)
}

// folderOf returns the folder that the tree's path names, either itself or by
// a file in it that stands for it.
func (t *tree) folderOf(standsFor func(file string) bool) (entry, bool) {
	route := t.path
	if standsFor(path.Base(route)) {
		route = path.Dir(route)
	}
	folder, err := newResolver(t).resolve(path.Join(t.prefix, "./"+route), ".", route)
	return folder, err == nil && folder.info.IsDir()
}

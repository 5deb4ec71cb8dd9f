// Package tree reads files from folders on disk, in archives and in commits by one
// set of rules: within limits, and following no link out of the source.
package tree

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A Tree is a file or folder in a file system that may not be left.
type Tree struct {
	// FS need not follow symbolic links, only report them, as an fs.ReadLinkFS.
	FS fs.FS
	// Path is as the user wrote it, relative to the top of FS.
	Path string
	// locations are the absolute paths of FS, if it is on disk.
	locations []string
	// Prefix goes before the names of files in messages.
	Prefix string
	// base, if set, is the folder of FS that stands for its top in Path and Prefix.
	base string
}

// An Entry is a file or folder of a tree.
type Entry struct {
	Name     string // as the user knows it
	Resolved string // with no symbolic link left in it
	Info     fs.FileInfo
}

// A Vet sees each folder before it is read, and may refuse it. It returns
// [fs.SkipDir] for one that it deals with itself.
type Vet func(folder string, children []fs.DirEntry) error

// Read returns the tree's manifests, as they lie.
func (t *Tree) Read(ctx context.Context, total *Tally, vet Vet) ([]manifest.File, error) {
	found, err := t.list(ctx, vet)
	if err != nil {
		return nil, err
	}
	// Refuse what is too large before any of it is in memory.
	estimate := *total
	for _, e := range found {
		if err := estimate.Add(e.Name, e.Info.Size()); err != nil {
			return nil, err
		}
	}
	files := make([]manifest.File, len(found))
	for i, e := range found {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		data, err := t.ReadEntry(e, total)
		if err != nil {
			return nil, err
		}
		files[i] = manifest.File{Name: e.Name, Data: data}
	}
	return files, nil
}

// ReadEntry reads one file of the tree.
func (t *Tree) ReadEntry(file Entry, total *Tally) ([]byte, error) {
	if !file.Info.Mode().IsRegular() {
		return nil, errNotRegular(file)
	}
	f, err := t.FS.Open(file.Resolved)
	if err != nil {
		return nil, err
	}
	data, err := total.read(file.Name, f)
	return data, errors.Join(err, f.Close())
}

func errNotRegular(file Entry) error {
	return fault.Invalidf("%s is not a regular file; pipes and devices are not read", file.Name)
}

// FolderOf returns the folder that the tree's path names, either itself or by
// a file in it that stands for it.
func (t *Tree) FolderOf(standsFor func(file string) bool) (Entry, bool) {
	route := t.Path
	if standsFor(path.Base(route)) {
		route = path.Dir(route)
	}
	folder, err := NewResolver(t).Resolve(path.Join(t.Prefix, "./"+route), t.start(), route)
	return folder, err == nil && folder.Info.IsDir()
}

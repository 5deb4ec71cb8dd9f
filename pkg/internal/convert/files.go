package convert

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
)

// Stdin is the path that stands for the standard input.
const Stdin = "-"

// File is one file of manifests.
type File struct {
	Name string
	// Content has the converted manifests, and Changed says whether any differs.
	Content *yamledit.File
	Changed bool

	// resolved is its absolute path with no links, or "" for stdin or a pipe.
	resolved string
	// named is set if it was not merely found in a folder.
	named, isStdin bool
	data           []byte
}

// list returns each file once, however many paths and links lead to it.
func (r *run) list(paths []string) (files []*File, _ error) {
	seen := map[string]*File{}
	add := func(file *File) {
		if key := cmp.Or(file.resolved, file.Name); seen[key] == nil {
			seen[key], files = file, append(files, file)
		} else if file.named {
			seen[key].named = true
		}
	}
	for _, path := range paths {
		if path == Stdin {
			add(&File{Name: "stdin", named: true, isStdin: true})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			add(&File{Name: path, resolved: realFile(path), named: true})
			continue
		}
		// The separator makes the walk enter a folder that is named through a link.
		root := filepath.Clean(path) + string(filepath.Separator)
		err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			hidden := err == nil && name != root && strings.HasPrefix(entry.Name(), ".")
			switch {
			case hidden && entry.IsDir():
				return fs.SkipDir
			case err != nil || hidden || entry.IsDir():
				return err
			}
			if resolved := realFile(name); resolved != "" && tree.IsManifest(name) {
				add(&File{Name: name, resolved: resolved})
			} else if info, err := os.Stat(name); err == nil && info.IsDir() {
				r.Notes = append(r.Notes, Remark{File: name, Text: "skipped a link to a folder; name it to have it converted"})
			} else if tree.IsManifest(name) {
				r.Notes = append(r.Notes, Remark{File: name, Text: "skipped, as it is no regular file and leads to none"})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// realFile returns "" for anything but a regular file, or a link to one.
func realFile(name string) string {
	absolute, _ := filepath.Abs(name)
	resolved, _ := filepath.EvalSymlinks(absolute)
	if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return resolved
}

// read returns when ctx ends, even though a read from a terminal cannot be interrupted.
func (f *File) read(ctx context.Context, stdin io.Reader) error {
	var data []byte
	done := make(chan error, 1)
	go func() {
		stream, err := io.NopCloser(stdin), error(nil)
		if !f.isStdin {
			stream, err = os.Open(f.Name)
		}
		if err == nil {
			data, err = fetch.ReadBlob(f.Name, stream, -1)
			_ = stream.Close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		f.data, f.Content = data, yamledit.Read(data)
		return err
	case <-ctx.Done():
		return fmt.Errorf("reading %s: %w", f.Name, context.Cause(ctx))
	}
}

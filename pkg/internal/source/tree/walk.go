package tree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

func (t *Tree) list(ctx context.Context, vet Vet) ([]Entry, error) {
	w := walker{Resolver: NewResolver(t), vet: vet, seen: map[string]bool{}}
	start, err := w.Resolve(path.Join(t.Prefix, "./"+t.Path), t.start(), t.Path)
	if err != nil {
		return nil, err
	}
	if start.Info.IsDir() {
		err = w.addFolder(ctx, start, 0)
	} else {
		err = w.addFile(start)
	}
	if err == nil && len(w.found) == 0 && !w.skipped {
		err = fault.Invalidf("folder %q has no *.yaml, *.yml or *.json file", start.Name)
	}
	return w.found, err
}

// A walker collects each manifest once, however many links lead to it.
type walker struct {
	Resolver
	vet     Vet
	seen    map[string]bool
	visited int
	found   []Entry
	skipped bool
}

func (w *walker) addFolder(ctx context.Context, folder Entry, depth int) error {
	if w.seen[folder.Resolved] {
		return nil
	}
	w.seen[folder.Resolved] = true
	if depth > maxDepth {
		return fault.Invalidf("%s: folders nest deeper than the limit of %d", fault.Summary(folder.Name), maxDepth)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	children, err := fs.ReadDir(w.FS, folder.Resolved)
	if err != nil {
		return err
	}
	if w.visited += len(children); w.visited > maxEntries {
		return fault.Invalidf("there are more files and folders than the limit of %d: give a narrower path", maxEntries)
	}
	if err := w.vet(folder.Name, children); errors.Is(err, fs.SkipDir) {
		w.skipped = true
		return nil
	} else if err != nil {
		return err
	}
	for _, child := range children {
		name := child.Name()
		mayBeFolder := child.Type()&(fs.ModeDir|fs.ModeSymlink) != 0
		if strings.HasPrefix(name, ".") || !mayBeFolder && !IsManifest(name) {
			continue
		}
		e, err := w.Resolve(path.Join(folder.Name, name), folder.Resolved, name)
		switch {
		case err != nil:
		case e.Info.IsDir():
			err = w.addFolder(ctx, e, depth+1)
		case IsManifest(name):
			err = w.addFile(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) addFile(file Entry) error {
	if !file.Info.Mode().IsRegular() {
		return errNotRegular(file)
	}
	if !w.seen[file.Resolved] {
		w.seen[file.Resolved] = true
		w.found = append(w.found, file)
	}
	return nil
}

// IsManifest reports whether a folder's file of that name is read.
func IsManifest(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

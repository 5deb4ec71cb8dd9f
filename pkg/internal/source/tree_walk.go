package source

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

func (t *tree) list(ctx context.Context) ([]entry, error) {
	w := walker{resolver: newResolver(t), seen: map[string]bool{}}
	start, err := w.resolve(path.Join(t.prefix, "./"+t.path), ".", t.path)
	if err != nil {
		return nil, err
	}
	if start.info.IsDir() {
		err = w.addFolder(ctx, start, 0)
	} else {
		err = w.addFile(start)
	}
	if err == nil && len(w.found) == 0 {
		err = invalidf("folder %q has no *.yaml, *.yml or *.json file", start.name)
	}
	return w.found, err
}

// A walker collects each manifest once, however many links lead to it.
type walker struct {
	resolver
	seen    map[string]bool
	visited int
	found   []entry
}

func (w *walker) addFolder(ctx context.Context, folder entry, depth int) error {
	if w.seen[folder.resolved] {
		return nil
	}
	w.seen[folder.resolved] = true
	if depth > maxDepth {
		return invalidf("%s: folders nest deeper than the limit of %d", summary(folder.name), maxDepth)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	children, err := fs.ReadDir(w.fsys, folder.resolved)
	if err != nil {
		return err
	}
	if w.visited += len(children); w.visited > maxEntries {
		return invalidf("there are more files and folders than the limit of %d: give a narrower path", maxEntries)
	}
	if needsRendering(children) {
		return w.errUnrenderedChart(folder.name)
	}
	for _, child := range children {
		name := child.Name()
		if isKustomization(name) && !child.IsDir() {
			return errNestedKustomization(folder.name)
		}
		mayBeFolder := child.Type()&(fs.ModeDir|fs.ModeSymlink) != 0
		if strings.HasPrefix(name, ".") || !mayBeFolder && !isManifest(name) {
			continue
		}
		e, err := w.resolve(path.Join(folder.name, name), folder.resolved, name)
		switch {
		case err != nil:
		case e.info.IsDir():
			err = w.addFolder(ctx, e, depth+1)
		case isManifest(name):
			err = w.addFile(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) addFile(file entry) error {
	if !file.info.Mode().IsRegular() {
		return errNotRegular(file)
	}
	if !w.seen[file.resolved] {
		w.seen[file.resolved] = true
		w.found = append(w.found, file)
	}
	return nil
}

func isManifest(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

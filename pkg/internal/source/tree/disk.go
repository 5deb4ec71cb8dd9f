package tree

import (
	"os"
	"path/filepath"
	"strings"
)

// OnDisk opens a folder through os.Root, which holds even if a link appears
// between the walk and the read.
func OnDisk(folder string) (t *Tree, release func(), err error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return nil, nil, err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return nil, nil, err
	}
	return &Tree{FS: root.FS(), locations: []string{absolute, resolved}}, func() { _ = root.Close() }, nil
}

// WholeDisk returns the tree of a path from which all of its volume can be reached.
func WholeDisk(name string) (*Tree, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	top := filepath.VolumeName(absolute) + string(filepath.Separator)
	return &Tree{FS: os.DirFS(top), Path: filepath.ToSlash(strings.TrimPrefix(absolute, top)), Prefix: filepath.ToSlash(top), locations: []string{top}}, nil
}

// Relative turns an absolute path on disk into one within the tree.
func (t *Tree) Relative(absolute string) (name string, inside bool) {
	for _, location := range t.locations {
		if name, err := filepath.Rel(location, absolute); err == nil && filepath.IsLocal(name) {
			return filepath.ToSlash(name), true
		}
	}
	return "", false
}

package tree

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// A Resolver follows symbolic links by the same rules on disk and in Git.
type Resolver struct {
	*Tree
	// targets pins each link when it is first read. The kubelet updates a volume
	// by swapping one link, so a walk never mixes two versions of it.
	targets map[string]string
	modules map[string]submodules // by folder
}

// NewResolver returns a Resolver for one reading of t.
func NewResolver(t *Tree) Resolver {
	return Resolver{Tree: t, targets: map[string]string{}, modules: map[string]submodules{}}
}

// Resolve goes from the folder at along route. Errors call the destination name.
func (r Resolver) Resolve(name, at, route string) (Entry, error) {
	outside := func() error {
		return fault.Invalidf(`%s leads outside the source, through a symbolic link or ".."`, name)
	}
	links := 0
	for steps := strings.Split(route, "/"); len(steps) > 0; {
		step := steps[0]
		steps = steps[1:]
		// A clone's own folder is no part of the repository, and may hold credentials.
		if step == ".." && at == "." || links > 0 && strings.EqualFold(step, gitFolder) {
			return Entry{}, outside()
		}
		next := path.Join(at, step)
		target, err := r.target(next)
		if err != nil {
			return Entry{}, LookupError(name, links > 0, err)
		}
		if target == "" {
			at = next
			continue
		}
		if links++; links > maxSymlinks {
			return Entry{}, fault.Invalidf("%s leads through more than %d symbolic links, probably a loop", name, maxSymlinks)
		}
		if path.IsAbs(target) || filepath.IsAbs(target) {
			var inside bool
			if target, inside = r.Relative(target); !inside {
				return Entry{}, outside()
			}
			at = "."
		}
		steps = append(strings.Split(filepath.ToSlash(target), "/"), steps...)
	}
	info, err := fs.Lstat(r.FS, at)
	found := Entry{Name: name, Resolved: at, Info: info}
	if err == nil && info.IsDir() {
		err = r.refuseAbsentSubmodule(found)
	}
	return found, err
}

// target returns where a link points, or "" if name is not a link.
func (r Resolver) target(name string) (string, error) {
	if target, ok := r.targets[name]; ok {
		return target, nil
	}
	info, err := fs.Lstat(r.FS, name)
	if err != nil {
		return "", err
	}
	var target string
	if info.Mode()&fs.ModeSymlink != 0 {
		if target, err = fs.ReadLink(r.FS, name); err != nil {
			return "", err
		}
	}
	r.targets[name] = target
	return target, nil
}

// LookupError makes it invalid that name does not exist.
func LookupError(name string, throughLink bool, err error) error {
	switch {
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR):
		return err
	case throughLink:
		return fault.Invalidf("%s leads through a symbolic link to something that does not exist", name)
	}
	return fault.Invalidf("%s does not exist", name)
}

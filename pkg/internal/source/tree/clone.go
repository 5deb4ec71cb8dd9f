package tree

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

const (
	gitFolder   = ".git"
	modulesFile = ".gitmodules"
)

// InClone is [OnDisk], but links may lead anywhere in the Git repository that the folder is in.
func InClone(folder string) (t *Tree, release func(), err error) {
	alone, release, err := OnDisk(folder)
	if err != nil {
		return nil, nil, err
	}
	absolute, resolved := alone.locations[0], alone.locations[1]
	for top := resolved; top != filepath.Dir(top); top, absolute = filepath.Dir(top), filepath.Dir(absolute) {
		if _, err := os.Lstat(filepath.Join(top, gitFolder)); err != nil {
			continue
		}
		if same, _ := filepath.EvalSymlinks(absolute); same == top {
			top = absolute // Absolute links may spell it either way.
		}
		release()
		if t, release, err = OnDisk(top); err == nil {
			t.base, _ = t.Relative(resolved)
		}
		return t, release, err
	}
	return alone, release, nil
}

// start is the folder that Path and Prefix count from.
func (t *Tree) start() string { return cmp.Or(t.base, ".") }

// refuseAbsentSubmodule fails for the empty folder that a clone or an archive has in
// place of a submodule. Reading it would drop the submodule's CRDs without a word.
func (r Resolver) refuseAbsentSubmodule(folder Entry) error {
	for above := folder.Resolved; above != "."; {
		above = path.Dir(above)
		modules, ok := r.modules[above]
		if !ok {
			modules = r.readModules(above)
			r.modules[above] = modules
		}
		if !modules.unreadable && !slices.Contains(modules.paths, folder.Resolved) {
			continue
		}
		switch children, err := fs.ReadDir(r.FS, folder.Resolved); {
		case err != nil || len(children) > 0:
			return err
		case modules.unreadable:
			return fault.Invalidf("%s is empty, and may be a Git submodule: %s does not parse", folder.Name, modulesFile)
		}
		return fault.Invalidf("%s is a Git submodule whose files are not there: run git submodule update --init, or give a path that leaves it out", folder.Name)
	}
	return nil
}

// submodules is what a folder's .gitmodules says.
type submodules struct {
	paths      []string
	unreadable bool
}

func (r Resolver) readModules(folder string) submodules {
	name := path.Join(folder, modulesFile)
	info, err := fs.Lstat(r.FS, name)
	if err != nil {
		return submodules{}
	}
	data, err := r.ReadEntry(Entry{Name: name, Resolved: name, Info: info}, &Tally{})
	parsed := config.New()
	if err != nil || config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF")))).Decode(parsed) != nil {
		return submodules{unreadable: true}
	}
	var found submodules
	for _, module := range parsed.Section("submodule").Subsections {
		found.paths = append(found.paths, path.Join(folder, module.Option("path")))
	}
	return found
}

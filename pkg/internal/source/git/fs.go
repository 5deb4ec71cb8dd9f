package git

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

// commitFS shows a commit's tree as a file system, inflating only what is read.
// It reports symbolic links and does not follow them. A submodule is a folder that cannot be entered.
type commitFS struct {
	pack    *packfile.Packfile
	root    plumbing.Hash
	folders map[plumbing.Hash]map[string]object.TreeEntry
}

var (
	_ fs.ReadLinkFS = commitFS{}
	_ fs.ReadDirFS  = commitFS{}
)

// kinds lacks the modes of regular files.
var kinds = map[filemode.FileMode]fs.FileMode{filemode.Dir: fs.ModeDir, filemode.Submodule: fs.ModeDir, filemode.Symlink: fs.ModeSymlink}

func newCommitFS(pack *packfile.Packfile, root plumbing.Hash) commitFS {
	return commitFS{pack: pack, root: root, folders: map[plumbing.Hash]map[string]object.TreeEntry{}}
}

func (g commitFS) Open(name string) (fs.File, error) {
	e, err := g.find(name)
	if err != nil {
		return nil, err
	}
	encoded, err := g.pack.Get(e.Hash)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	r, err := encoded.Reader()
	return tree.File{ReadCloser: r, Info: tree.NewInfo(e.Name, kinds[e.Mode], encoded.Size())}, err
}

func (g commitFS) Lstat(name string) (fs.FileInfo, error) {
	e, err := g.find(name)
	if err != nil {
		return nil, err
	}
	return g.info(e)
}

func (g commitFS) ReadLink(name string) (string, error) {
	const maxTarget = 4096
	f, err := g.Open(name)
	if err != nil {
		return "", err
	}
	target, err := io.ReadAll(io.LimitReader(f, maxTarget+1))
	if err == nil && (len(target) == 0 || len(target) > maxTarget) {
		err = fault.Invalidf("%s is a malformed symbolic link", name)
	}
	return string(target), errors.Join(err, f.Close())
}

func (g commitFS) ReadDir(name string) ([]fs.DirEntry, error) {
	folder, err := g.find(name)
	if err != nil {
		return nil, err
	}
	children, err := g.children(folder)
	if err != nil {
		return nil, err
	}
	var entries []fs.DirEntry
	for _, child := range slices.Sorted(maps.Keys(children)) {
		info, err := g.info(children[child])
		if err != nil {
			return nil, &fs.PathError{Op: "stat", Path: path.Join(name, child), Err: err}
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, nil
}

func (g commitFS) find(name string) (object.TreeEntry, error) {
	e := object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: g.root}
	if name == "." {
		return e, nil
	}
	at := "."
	for step := range strings.SplitSeq(name, "/") {
		children, err := g.children(e)
		if err != nil {
			return e, err
		}
		var ok bool
		if e, ok = children[step]; !ok {
			return e, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		}
		if at = path.Join(at, step); e.Mode == filemode.Submodule {
			return e, fault.Invalidf("%s is a Git submodule, which is not fetched: give a path that leaves it out, and read its own repository in another set", fault.Summary(at))
		}
	}
	return e, nil
}

func (g commitFS) children(folder object.TreeEntry) (map[string]object.TreeEntry, error) {
	if folder.Mode != filemode.Dir {
		return nil, nil
	}
	if children, ok := g.folders[folder.Hash]; ok {
		return children, nil
	}
	var decoded object.Tree
	encoded, err := g.pack.Get(folder.Hash)
	if err == nil {
		err = decoded.Decode(encoded)
	}
	if err != nil {
		return nil, fault.Invalidf("reading folder %s: %w", folder.Name, err)
	}
	children := make(map[string]object.TreeEntry, len(decoded.Entries))
	for _, e := range decoded.Entries {
		children[e.Name] = e
	}
	g.folders[folder.Hash] = children
	return children, nil
}

func (g commitFS) info(e object.TreeEntry) (fs.FileInfo, error) {
	if !e.Mode.IsFile() {
		return tree.NewInfo(e.Name, kinds[e.Mode], 0), nil
	}
	offset, err := g.pack.FindOffset(e.Hash)
	if err != nil {
		return nil, err
	}
	size, err := g.pack.GetSizeByOffset(offset)
	return tree.NewInfo(e.Name, kinds[e.Mode], size), err
}

package tree

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

var errArchiveEntries = fault.Invalidf("there are more files and folders than the limit of %d an archive", maxArchiveEntries)

// A Memory holds unpacked files. Nothing is written to disk, and symbolic links
// are reported but not followed, so no name or link can reach anything else.
type Memory struct {
	nodes map[string]*memoryNode
	added int
	size  int64
}

// A memoryNode is a file, folder or link, and its own fs.FileInfo.
type memoryNode struct {
	info
	data     []byte // a link's target
	children []fs.DirEntry
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory {
	return &Memory{nodes: map[string]*memoryNode{".": {info: info{name: ".", kind: fs.ModeDir}}}}
}

// Add stores what content holds under name. A file past the size limit keeps only
// its size, so that it is an error only to those who would read it.
func (m *Memory) Add(name string, mode fs.FileMode, size int64, content io.Reader) error {
	shown := fault.Summary(name)
	switch name = path.Clean(name); {
	case path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../"):
		return fault.Invalidf("the path %s leads outside the archive", shown)
	case len(name) > maxArchivePath, mode == fs.ModeSymlink && size > maxArchivePath:
		return fault.Invalidf("the path %s, or its target, is longer than the limit of %d bytes", shown, maxArchivePath)
	}
	node, err := m.create(name, mode)
	if err != nil {
		return err
	}
	if node.size = size; mode.IsDir() || size > manifest.MaxFileSize {
		return nil
	}
	if m.size += size; m.size > manifest.MaxSourceSize {
		return fault.Invalidf("the unpacked archive is larger than the limit of %d MiB", manifest.MaxSourceSize>>20)
	}
	// Reading on to the end makes a zip file check its checksum.
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := buffer.ReadFrom(content); err != nil {
		return fmt.Errorf("%s: %w", shown, err)
	}
	node.data = buffer.Bytes()
	return nil
}

// create makes a node, and the folders that lead to it.
func (m *Memory) create(name string, mode fs.FileMode) (*memoryNode, error) {
	if node, ok := m.nodes[name]; ok {
		if !node.IsDir() || !mode.IsDir() {
			return nil, fault.Invalidf("%s is in the archive twice, or is used as a folder and is none", fault.Summary(name))
		}
		return node, nil
	}
	parent, err := m.create(path.Dir(name), fs.ModeDir)
	if err != nil {
		return nil, err
	}
	if m.added++; m.added > maxArchiveEntries {
		return nil, errArchiveEntries
	}
	node := &memoryNode{info: info{name: path.Base(name), kind: mode}}
	m.nodes[name] = node
	parent.children = append(parent.children, fs.FileInfoToDirEntry(node))
	return node, nil
}

func (m *Memory) find(op, name string) (*memoryNode, error) {
	node, ok := m.nodes[name]
	if !ok {
		return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return node, nil
}

// Open implements fs.FS.
func (m *Memory) Open(name string) (fs.File, error) {
	node, err := m.find("open", name)
	if err != nil {
		return nil, err
	}
	if err := new(Tally).Add(name, node.size); err != nil {
		return nil, err
	}
	return File{io.NopCloser(bytes.NewReader(node.data)), node}, nil
}

// Lstat implements fs.ReadLinkFS.
func (m *Memory) Lstat(name string) (fs.FileInfo, error) {
	node, err := m.find("lstat", name)
	if err != nil {
		return nil, err
	}
	return node, nil
}

// ReadLink implements fs.ReadLinkFS.
func (m *Memory) ReadLink(name string) (string, error) {
	node, err := m.find("readlink", name)
	if err != nil {
		return "", err
	}
	return string(node.data), nil
}

// ReadDir implements fs.ReadDirFS.
func (m *Memory) ReadDir(name string) ([]fs.DirEntry, error) {
	node, err := m.find("readdir", name)
	if err != nil {
		return nil, err
	}
	byName := func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }
	return slices.SortedFunc(slices.Values(node.children), byName), nil
}

package tree

import (
	"io"
	"io/fs"
	"time"
)

// NewInfo describes a file, a folder or a link that is not on disk.
func NewInfo(name string, kind fs.FileMode, size int64) fs.FileInfo { return info{name, kind, size} }

type info struct {
	name string
	kind fs.FileMode
	size int64
}

func (i info) Name() string      { return i.name }
func (i info) Size() int64       { return i.size }
func (i info) Mode() fs.FileMode { return i.kind | 0o555 }
func (i info) IsDir() bool       { return i.kind.IsDir() }
func (info) ModTime() time.Time  { return time.Time{} }
func (info) Sys() any            { return nil }

// A File is an open one that is not on disk.
type File struct {
	io.ReadCloser
	Info fs.FileInfo
}

// Stat implements fs.File.
func (f File) Stat() (fs.FileInfo, error) { return f.Info, nil }

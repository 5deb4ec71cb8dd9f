package tree

import (
	"fmt"
	"io"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	maxEntries  = 1_000_000 // files and folders looked at
	maxDepth    = 256       // folders within folders
	maxSymlinks = 40        // followed to reach one file

	maxArchiveEntries = 200_000
	maxArchivePath    = 1024 // bytes
)

// A Tally holds the files of one source to the size limits.
type Tally struct{ size int64 }

// Add counts a file.
func (t *Tally) Add(name string, size int64) error {
	if size > manifest.MaxFileSize {
		return fault.Invalidf("%s is larger than the limit of %d MiB a file", name, manifest.MaxFileSize>>20)
	}
	if t.size += size; t.size > manifest.MaxSourceSize {
		return fault.Invalidf("%s takes the files past the limit of %d MiB a source", name, manifest.MaxSourceSize>>20)
	}
	return nil
}

// AddAll counts files.
func (t *Tally) AddAll(files []manifest.File) error {
	for _, file := range files {
		if err := t.Add(file.Name, int64(len(file.Data))); err != nil {
			return err
		}
	}
	return nil
}

// read reads a file whose size is not known beforehand, or not to be trusted.
func (t *Tally) read(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, manifest.MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return data, t.Add(name, int64(len(data)))
}

// Capped fails where io.LimitReader would cut the stream short. The error calls
// the stream what.
func Capped(r io.Reader, what string, limit int64) io.Reader {
	return &cappedReader{r: r, what: what, limit: limit}
}

type cappedReader struct {
	r           io.Reader
	what        string
	limit, read int64
}

func (c *cappedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.read += int64(n); c.read > c.limit {
		return 0, fault.Invalidf("%s is larger than the limit of %d MiB", c.what, c.limit>>20)
	}
	return n, err
}

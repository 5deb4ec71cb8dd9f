package fetch

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A Blob is a manifest or an archive, as its bytes tell.
type Blob struct {
	Name string
	Data []byte
	// Path is what to read of an archive.
	Path string
}

// ReadBlob reads up to the limit for what r turns out to hold. A size
// that is known beforehand spares it reading what it would refuse.
func ReadBlob(name string, r io.Reader, size int64) ([]byte, error) {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	limit, what := int64(manifest.MaxFileSize), "a file"
	if tree.IsArchive(start) {
		limit, what = MaxDownload, "an archive"
	}
	var data []byte
	if size <= limit {
		if data, err = io.ReadAll(io.LimitReader(buffered, limit+1)); err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	if max(size, int64(len(data))) > limit {
		return nil, fault.Invalidf("%s is larger than the limit of %d MiB %s", name, limit>>20, what)
	}
	return data, nil
}

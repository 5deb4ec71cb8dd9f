package source

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	loadTimeout = 5 * time.Minute
	// answerTimeout bounds connecting and finding out whether anything is new.
	answerTimeout = 30 * time.Second

	maxEntries  = 1_000_000 // files and folders looked at; objects in a Git download
	maxDepth    = 256       // folders within folders
	maxSymlinks = 40        // followed to reach one file

	maxDownload       = 256 << 20 // an archive, or all layers of an artifact
	maxArchiveEntries = 200_000
	maxArchivePath    = 1024 // bytes

	// maxYAMLNodes is for a file that a library parses whole.
	maxYAMLNodes = 4_000_000

	maxOCIManifest = 4 << 20
	maxOCILayers   = 5000

	maxGitDownload = 256 << 20 // also the most that one object in it may inflate to
	maxGitListing  = 64 << 20
)

// A budget holds the files of one source to the size limits.
type budget struct{ spent int64 }

func (b *budget) spend(name string, size int64) error {
	if size > manifest.MaxFileSize {
		return invalidf("%s is larger than the limit of %d MiB a file", name, manifest.MaxFileSize>>20)
	}
	if b.spent += size; b.spent > manifest.MaxSourceSize {
		return invalidf("%s takes the files past the limit of %d MiB a source", name, manifest.MaxSourceSize>>20)
	}
	return nil
}

func (b *budget) spendAll(files []manifest.File) error {
	for _, file := range files {
		if err := b.spend(file.Name, int64(len(file.Data))); err != nil {
			return err
		}
	}
	return nil
}

// read reads a file whose size is not known beforehand, or not to be trusted.
func (b *budget) read(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, manifest.MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return data, b.spend(name, int64(len(data)))
}

// checkNodes refuses YAML whose keys and values would take a parser gigabytes.
func checkNodes(name string, data []byte) error {
	if yamltext.EstimateNodes(string(data)) > maxYAMLNodes {
		return invalidf("%s has more keys and values than the limit of %d million a file", name, maxYAMLNodes/1_000_000)
	}
	return nil
}

// A cappedReader fails where io.LimitReader would cut the stream short.
type cappedReader struct {
	r           io.Reader
	what        string
	limit, read int64
}

func (c *cappedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.read += int64(n); c.read > c.limit {
		return 0, invalidf("%s is larger than the limit of %d MiB", c.what, c.limit>>20)
	}
	return n, err
}

func limitListing(r io.Reader) io.Reader {
	return &cappedReader{r: r, what: "the list of refs", limit: maxGitListing}
}

func withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %s: %w", limit, context.DeadlineExceeded))
}

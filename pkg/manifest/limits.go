package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// Limits on what a bundle is made from. Input past one of them is refused.
const (
	// MaxFileSize is the most bytes that one file may have.
	MaxFileSize = 64 << 20
	// MaxSourceSize is the most bytes that all files together may have.
	MaxSourceSize = 512 << 20
	// MaxCRDs is the most CRDs that a bundle may hold.
	MaxCRDs = 5000
)

var errTooManyCRDs = fmt.Errorf("more CRDs than the limit of %d; split them into several sets", MaxCRDs)

func checkSizes(files []File) error {
	total := 0
	for _, file := range files {
		if len(file.Data) > MaxFileSize {
			return fmt.Errorf("%s: larger than the limit of %d MiB for a file; split it", file.Name, MaxFileSize>>20)
		}
		if total += len(file.Data); total > MaxSourceSize {
			return fmt.Errorf("%s: the files so far are larger than the limit of %d MiB for a source", file.Name, MaxSourceSize>>20)
		}
	}
	return nil
}

func checkExtent(root *yaml.Node, gauge *yamltext.Gauge) error {
	if line, err := gauge.Check(root); err != nil {
		return &lineError{line, err}
	}
	return nil
}

// A parser needs about a hundred times the two bytes that a key or value can be
// written in, so a limit on bytes alone bounds neither memory nor time.
const (
	maxDocumentNodes = 2_000_000
	maxFileNodes     = 4_000_000
	maxSourceNodes   = 16_000_000
	maxDocuments     = 100_000

	// maxFaultyCRDs is for one List, since explaining each fault reads all of it.
	maxFaultyCRDs = 100
)

var (
	errDocumentNodes    = tooManyNodes(maxDocumentNodes, "document")
	errFileNodes        = tooManyNodes(maxFileNodes, "file")
	errSourceNodes      = tooManyNodes(maxSourceNodes, "source")
	errTooManyDocuments = fmt.Errorf("more documents than the limit of %d for a source", maxDocuments)
)

func tooManyNodes(limit int, scope string) error {
	return fmt.Errorf("more keys and values than the limit of %d million for a %s; split it", limit/1_000_000, scope)
}

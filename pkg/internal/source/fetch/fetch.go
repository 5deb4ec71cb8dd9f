// Package fetch holds what all kinds of source have in common: how one is polled,
// what it hands over, and what the hub lends it.
package fetch

import (
	"context"
	"fmt"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	// LoadTimeout bounds a whole poll.
	LoadTimeout = 5 * time.Minute
	// AnswerTimeout bounds connecting and finding out whether anything is new.
	AnswerTimeout = 30 * time.Second

	// MaxDownload is the most bytes in an archive, or in all layers of an artifact.
	MaxDownload = 256 << 20
)

// A Source is somewhere that files come from.
type Source interface {
	// Poll finds out as cheaply as it can what the source holds. Whatever it
	// opens stays open until ctx ends.
	Poll(ctx context.Context) (Offer, error)
}

// An Offer is a version of a source that has not been downloaded yet.
type Offer struct {
	// Version changes whenever the content may have.
	Version  string
	Download func() (Download, error)
}

// A Download is one version of a source, as it was sent. It has one of Tree,
// Files, Blobs and Chart.
type Download struct {
	// Tree is a file or a folder, which may be a chart or a kustomization.
	Tree *tree.Tree
	// Files are manifests.
	Files []manifest.File
	// Blobs are manifests or archives.
	Blobs []Blob
	// Chart is a packed Helm chart.
	Chart []byte

	Origin, ChangeCause string
	// Final says that the source can never offer anything else.
	Final bool
}

// WithTimeout is context.WithTimeout, with a cause that names the limit.
func WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %s: %w", limit, context.DeadlineExceeded))
}

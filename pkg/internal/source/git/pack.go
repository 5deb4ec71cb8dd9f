package git

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math"

	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

const (
	maxDownload = 256 << 20 // also the most that one object in it may inflate to
	maxObjects  = 1_000_000
)

func demultiplex(agreed *capability.List, r io.Reader) io.Reader {
	switch {
	case agreed.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, r)
	case agreed.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, r)
	}
	return r
}

// readPack downloads and indexes a pack. It stays compressed in memory, so a
// large repository with a few CRDs in it costs little more than its download.
func readPack(ctx context.Context, r io.Reader) (*packfile.Packfile, error) {
	data, err := io.ReadAll(tree.Capped(r, "the Git download", maxDownload))
	if err != nil {
		return nil, err
	}
	if err := checkPack(ctx, data); err != nil {
		return nil, err
	}
	indexer := &cancellableIndexer{cause: func() error { return context.Cause(ctx) }}
	parser, err := packfile.NewParser(packfile.NewScanner(bytes.NewReader(data)), indexer)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	index, err := indexer.Index()
	if err != nil {
		return nil, err
	}
	file, err := memfs.New().Create("pack")
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(data); err != nil {
		return nil, err
	}
	return packfile.NewPackfile(index, nil, file, 0), nil
}

// checkPack refuses what would exhaust memory while it is indexed.
func checkPack(ctx context.Context, data []byte) error {
	scanner := packfile.NewScanner(bytes.NewReader(data))
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if count > maxObjects {
		return fault.Invalidf("the Git download has more objects than the limit of %d", maxObjects)
	}
	tooLarge := fault.Invalidf("an object in the Git download inflates past the limit of %d MiB", maxDownload>>20)
	for range count {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if header.Length > maxDownload {
			return tooLarge
		}
		var delta deltaHeader
		if _, _, err := scanner.NextObject(&delta); err != nil {
			return err
		}
		if header.Type.IsDelta() && delta.resultSize() > maxDownload {
			return tooLarge
		}
	}
	return nil
}

// A deltaHeader keeps the start of a delta: the sizes of its base and its result.
type deltaHeader []byte

func (h *deltaHeader) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 2*binary.MaxVarintLen64-len(*h))]...)
	return len(p), nil
}

func (h *deltaHeader) resultSize() uint64 {
	r := bytes.NewReader(*h)
	_, baseErr := binary.ReadUvarint(r)
	size, err := binary.ReadUvarint(r)
	if baseErr != nil || err != nil {
		return math.MaxUint64
	}
	return size
}

type cancellableIndexer struct {
	idxfile.Writer
	cause func() error
}

func (c *cancellableIndexer) OnInflatedObjectHeader(plumbing.ObjectType, int64, int64) error {
	return c.cause()
}

func readCommit(pack *packfile.Packfile, id plumbing.Hash) (*object.Commit, error) {
	encoded, err := pack.Get(id)
	if err != nil {
		return nil, err
	}
	return object.DecodeCommit(nil, encoded)
}

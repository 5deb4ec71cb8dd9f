package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

type directorySource struct{ path, root string }

func (d directorySource) Poll(ctx context.Context) (fetch.Offer, error) {
	if d.root == "" {
		return fetch.Offer{}, fault.Invalidf("directory sources are disabled: start the hub with --source-root")
	}
	// Times and sizes can stay the same across an edit, so only the bytes tell.
	files, err := d.read(ctx)
	if err != nil {
		return fetch.Offer{}, err
	}
	sum := sha256.New()
	for _, f := range files {
		_, _ = fmt.Fprintf(sum, "%q %x\n", f.Name, sha256.Sum256(f.Data))
	}
	return fetch.Offer{
		Version:  hex.EncodeToString(sum.Sum(nil)),
		Download: func() (fetch.Download, error) { return fetch.Download{Files: files, Origin: d.path}, nil },
	}, nil
}

func (d directorySource) read(ctx context.Context) ([]manifest.File, error) {
	t, release, err := tree.OnDisk(d.root)
	if err != nil {
		return nil, fmt.Errorf("opening --source-root: %w", err)
	}
	defer release()
	t.Path = filepath.ToSlash(d.path)
	if filepath.IsAbs(d.path) {
		var inside bool
		if t.Path, inside = t.Relative(d.path); !inside {
			return nil, fault.Invalidf("%s is outside the hub's --source-root", d.path)
		}
	}
	return new(reader).readTree(ctx, t)
}

package kustomize

import (
	"context"
	"os"
	"path/filepath"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Traced is a build, and what went into it.
type Traced struct {
	// Files has one for each object.
	Files []manifest.File
	// Inputs are in the order in which they were read, so a base comes before its patches.
	Inputs []manifest.File
}

// Trace is like Build, for objects of any kind.
func (k Kustomization) Trace(ctx context.Context) (Traced, error) {
	traced, err := k.build(ctx, true)
	if here, failed := os.Getwd(); failed == nil && !filepath.IsAbs(k.folder.Name) {
		// On disk the build goes by absolute names, and the user did not.
		for i, input := range traced.Inputs {
			if name, err := filepath.Rel(here, input.Name); err == nil {
				traced.Inputs[i].Name = filepath.ToSlash(name)
			}
		}
	}
	return traced, err
}

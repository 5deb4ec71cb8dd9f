// Package kustomize builds a kustomization with no network and no plugin, from the
// files of one tree.
package kustomize

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// kustomizeTurn admits one build at a time: the library keeps the OpenAPI schema
// in a global, and needs many times the size of its input in memory.
var kustomizeTurn = make(chan struct{}, 1)

// IsKustomization reports whether a file of that name is one.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// IsAmong reports whether a folder's entries are those of a kustomization.
func IsAmong(children []fs.DirEntry) bool {
	return slices.ContainsFunc(children, func(child fs.DirEntry) bool { return IsKustomization(child.Name()) && !child.IsDir() })
}

// RefuseNested refuses a kustomization that a walk comes across. Reading its
// files as they lie would drop its patches, and building each one would take a
// base and its overlays together.
func RefuseNested(folder string, children []fs.DirEntry) error {
	if !IsAmong(children) {
		return nil
	}
	return fault.Invalidf("%s is a kustomization inside a plain folder: give that path to have it built, or a path that leaves it out", folder)
}

// A Kustomization is a folder that has to be built.
type Kustomization struct {
	tree        *tree.Tree
	folder      tree.Entry
	restriction types.LoadRestrictions
}

// Find returns the kustomization that a tree's path names, by its file or its
// folder. It may draw on all of the tree.
func Find(t *tree.Tree) (k Kustomization, ok bool) {
	folder, ok := t.FolderOf(IsKustomization)
	return Kustomization{t, folder, types.LoadRestrictionsNone}, ok && len(kustomizationsIn(t, folder.Resolved)) > 0
}

// FindOnDisk is Find for a path of the command line. As with kubectl, its bases
// may be anywhere on the disk, and each may read only the files beneath it.
func FindOnDisk(name string) (k Kustomization, ok bool) {
	t, err := tree.WholeDisk(name)
	if _, statErr := os.Stat(name); err != nil || statErr != nil {
		return Kustomization{}, false
	}
	k, ok = Find(t)
	k.folder.Name, k.restriction = name, types.LoadRestrictionsRootOnly
	return k, ok
}

// Build returns a file for each object.
func (k Kustomization) Build(ctx context.Context) ([]manifest.File, error) {
	built, err := k.build(ctx, false)
	return built.Files, err
}

func (k Kustomization) build(ctx context.Context, traced bool) (Traced, error) {
	select {
	case kustomizeTurn <- struct{}{}:
		defer func() { <-kustomizeTurn }()
	case <-ctx.Done():
		return Traced{}, context.Cause(ctx)
	}
	built, err := tree.Build(ctx, func(ctx context.Context) (Traced, error) {
		fsys := newKustomizeFS(ctx, k.tree)
		fsys.traced = traced
		files, err := runKustomize(fsys, k.folder, k.restriction)
		return Traced{files, fsys.inputs}, err
	})
	if err != nil {
		return Traced{}, fmt.Errorf("building the kustomization in %s: %w", k.folder.Name, err)
	}
	return built, nil
}

func runKustomize(fsys *kustomizeFS, folder tree.Entry, restriction types.LoadRestrictions) ([]manifest.File, error) {
	defer func() {
		if fsys.changesSchema {
			openapi.ResetOpenAPI()
		}
	}()
	options := krusty.MakeDefaultOptions() // with plugins and Helm off
	options.LoadRestrictions = restriction
	built, err := krusty.MakeKustomizer(options).Run(fsys, path.Join("/", folder.Resolved))
	if fsys.refusal != nil {
		return nil, fsys.refusal // which the library rewords, or overlooks
	}
	if err != nil {
		return nil, fault.Invalidf("%s", fault.OneLine(err))
	}
	var files []manifest.File
	for _, object := range built.Resources() {
		name := fmt.Sprintf("%s %s (as built)", fault.Summary(object.GetKind()), fault.Summary(object.GetName()))
		data, err := object.AsYAML()
		if err != nil {
			return nil, fault.Invalidf("%s: %s", name, fault.OneLine(err))
		}
		file := manifest.File{Name: name, Data: data}
		if object.GetKind() == v1alpha1.KindConversion {
			file = fsys.originals.restore(file)
		}
		files = append(files, file)
	}
	return files, nil
}

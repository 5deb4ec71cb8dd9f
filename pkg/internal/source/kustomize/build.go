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
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/child"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

var buildJob = child.Job[request, Traced]{Name: "kustomization", Work: runKustomize}

func init() { buildJob.Serve() }

// A request is what a child needs to build a kustomization.
type request struct {
	// Folder has no symbolic link in it, and Prefix is its tree's.
	Folder, Prefix string
	Restriction    types.LoadRestrictions
	// Traced says that objects of all kinds matter, and has the inputs kept.
	Traced bool
}

// IsKustomization reports whether a file of that name is one.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// IsAmong reports whether a folder's entries are those of a kustomization.
func IsAmong(children []fs.DirEntry) bool {
	return slices.ContainsFunc(children, func(child fs.DirEntry) bool { return IsKustomization(child.Name()) && !child.IsDir() })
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
	isThere := func(name string) bool {
		info, err := fs.Lstat(t.FS, path.Join(folder.Resolved, name))
		return err == nil && !info.IsDir()
	}
	return Kustomization{t, folder, types.LoadRestrictionsNone}, ok && slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), isThere)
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

const builtSuffix = " (as built)"

// NameIn returns the name of a file that was built, with the folder that built it.
func NameIn(folder string, built manifest.File) string {
	if object, ok := strings.CutSuffix(built.Name, builtSuffix); ok {
		return fmt.Sprintf("%s (as built in %s)", object, folder)
	}
	return built.Name
}

// Build returns a file for each object.
func (k Kustomization) Build(ctx context.Context) ([]manifest.File, error) {
	built, err := k.build(ctx, false)
	return built.Files, err
}

func (k Kustomization) build(ctx context.Context, traced bool) (Traced, error) {
	built, err := buildJob.Run(ctx, request{k.folder.Resolved, k.tree.Prefix, k.restriction, traced}, k.tree)
	if err != nil {
		return Traced{}, fmt.Errorf("building the kustomization in %s: %w", k.folder.Name, err)
	}
	return built, nil
}

func runKustomize(r request, source child.Files) (Traced, error) {
	fsys := newKustomizeFS(r, source)
	options := krusty.MakeDefaultOptions() // with plugins and Helm off
	options.LoadRestrictions = r.Restriction
	built, err := krusty.MakeKustomizer(options).Run(fsys, path.Join("/", r.Folder))
	if fsys.refusal != nil {
		return Traced{}, fsys.refusal // which the library rewords, or overlooks
	}
	if err != nil {
		return Traced{}, fault.Invalidf("%s", fault.OneLine(err))
	}
	var files []manifest.File
	for _, object := range built.Resources() {
		name := fmt.Sprintf("%s %s%s", fault.Summary(object.GetKind()), fault.Summary(object.GetName()), builtSuffix)
		data, err := object.AsYAML()
		if err != nil {
			return Traced{}, fault.Invalidf("%s: %s", name, fault.OneLine(err))
		}
		file := manifest.File{Name: name, Data: data}
		if object.GetKind() == v1alpha1.KindConversion {
			file = fsys.originals.restore(file)
		}
		files = append(files, file)
	}
	return Traced{files, fsys.inputs}, nil
}

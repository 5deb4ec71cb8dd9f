package source

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// kustomizeTurn admits one build at a time: the library keeps the OpenAPI schema
// in a global, and needs many times the size of its input in memory.
var kustomizeTurn = make(chan struct{}, 1)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// errNestedKustomization refuses a kustomization that a walk comes across.
// Reading its files as they lie would drop its patches, and building each one
// would take a base and its overlays together.
func errNestedKustomization(folder string) error {
	return invalidf("%s is a kustomization inside a plain folder: give that path to have it built, or a path that leaves it out", folder)
}

// kustomization returns the folder to build, if the tree's path is a
// kustomization file or a folder that has one.
func (t *tree) kustomization() (folder entry, ok bool) {
	folder, ok = t.folderOf(isKustomization)
	return folder, ok && len(kustomizationsIn(t, folder.resolved)) > 0
}

// kustomize builds a folder of the tree, and returns a file for each object.
func (t *tree) kustomize(ctx context.Context, folder entry, restriction types.LoadRestrictions, total *budget) ([]manifest.File, error) {
	select {
	case kustomizeTurn <- struct{}{}:
		defer func() { <-kustomizeTurn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	files, err := build(ctx, func(ctx context.Context) ([]manifest.File, error) {
		return runKustomize(newKustomizeFS(ctx, t), folder, restriction)
	})
	if err != nil {
		return nil, fmt.Errorf("building the kustomization in %s: %w", folder.name, err)
	}
	return files, total.spendAll(files)
}

func runKustomize(fsys *kustomizeFS, folder entry, restriction types.LoadRestrictions) ([]manifest.File, error) {
	defer func() {
		if fsys.changesSchema {
			openapi.ResetOpenAPI()
		}
	}()
	options := krusty.MakeDefaultOptions() // with plugins and Helm off
	options.LoadRestrictions = restriction
	built, err := krusty.MakeKustomizer(options).Run(fsys, path.Join("/", folder.resolved))
	if fsys.refusal != nil {
		return nil, fsys.refusal // which the library rewords, or overlooks
	}
	if err != nil {
		return nil, invalidf("%s", oneLine(err))
	}
	var files []manifest.File
	for _, object := range built.Resources() {
		name := fmt.Sprintf("%s %s (as built)", summary(object.GetKind()), summary(object.GetName()))
		data, err := object.AsYAML()
		if err != nil {
			return nil, invalidf("%s: %s", name, oneLine(err))
		}
		files = append(files, manifest.File{Name: name, Data: data})
	}
	return files, nil
}

// localKustomization prepares to build a path of the command line, if it is a
// kustomization. As with kubectl, its bases may be anywhere on the disk.
func localKustomization(name string) (t *tree, folder entry, ok bool) {
	absolute, err := filepath.Abs(name)
	if _, statErr := os.Stat(name); err != nil || statErr != nil {
		return nil, entry{}, false
	}
	top := filepath.VolumeName(absolute) + string(filepath.Separator)
	t = &tree{fsys: os.DirFS(top), path: filepath.ToSlash(strings.TrimPrefix(absolute, top)), locations: []string{top}, prefix: filepath.ToSlash(top)}
	folder, ok = t.kustomization()
	folder.name = name
	return t, folder, ok
}

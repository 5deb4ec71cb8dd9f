package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/pkg/internal/source/kustomize"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Manifests are the files of any kind of object that some paths hold or render.
type Manifests struct {
	Files []ManifestFile
	// Notes name the charts and kustomizations in plain folders that could not be rendered.
	Notes []string
}

// ManifestFile is a file as it lies, or one that was rendered.
type ManifestFile struct {
	manifest.File
	// Template is set if a chart rendered it, and Inputs if a kustomization built it.
	Template *manifest.File
	Inputs   []manifest.File
	// Unbuilt is set for a file of a kustomization that could not be built. It may be
	// a patch, or wait for one.
	Unbuilt bool
}

// LoadManifests reads what [Charts.LoadPaths] does, and keeps every kind of object. In a plain
// folder it renders each chart, and builds each kustomization that no other one there includes.
func (c *Charts) LoadManifests(ctx context.Context, paths []string, stdin io.Reader) (*Manifests, error) {
	r := reader{charts: c, manifests: &Manifests{}}
	for i, argument := range paths {
		if slices.Contains(paths[:i], argument) {
			continue
		}
		found, err := r.readArgument(ctx, argument, stdin)
		if err != nil {
			return nil, err
		}
		for _, file := range found.Files {
			r.manifests.Files = append(r.manifests.Files, ManifestFile{File: file})
		}
	}
	seen := map[string]bool{}
	r.manifests.Files = slices.DeleteFunc(r.manifests.Files, func(file ManifestFile) bool {
		key := fmt.Sprintf("%s %x", identity(file.Name), sha256.Sum256(file.Data))
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
	return r.manifests, nil
}

// identity is the same for all the names of a file on disk.
func identity(name string) string {
	absolute, _ := filepath.Abs(name)
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	return name
}

func (r *reader) renderManifests(ctx context.Context, chart *helm.Chart) error {
	outputs, err := r.charts.Manifests(ctx, chart)
	for _, output := range outputs {
		if err := r.total.Add(output.Name, int64(len(output.Data))); err != nil {
			return err
		}
		r.manifests.Files = append(r.manifests.Files, ManifestFile{File: output.File, Template: &output.Template})
	}
	return err
}

func (r *reader) keepBuilt(built kustomize.Traced) error {
	for _, file := range built.Files {
		r.manifests.Files = append(r.manifests.Files, ManifestFile{File: file, Inputs: built.Inputs})
	}
	return r.total.AddAll(built.Files)
}

// readRepository reads a plain folder that may have charts and kustomizations in it, and
// returns the files that belong to neither.
func (r *reader) readRepository(ctx context.Context, t *tree.Tree) ([]manifest.File, error) {
	var charts, kustomizations []string
	files, err := t.Read(ctx, &r.total, func(folder string, children []fs.DirEntry) error {
		switch {
		case within(charts, folder):
		case helm.NeedsRendering(children):
			charts = append(charts, folder)
		case kustomize.IsAmong(children):
			kustomizations = append(kustomizations, folder)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, folder := range charts {
		if _, err := r.readTree(ctx, subtree(t, folder)); err != nil {
			r.manifests.Notes = append(r.manifests.Notes, fmt.Sprintf("%s: not judged, as the chart does not render: %s", folder, fault.OneLine(err)))
		}
	}
	used, unbuilt, err := r.buildOutermost(ctx, t, kustomizations)
	if err != nil {
		return nil, err
	}
	var plain []manifest.File
	for _, file := range files {
		switch {
		case within(charts, file.Name), used[identity(file.Name)]:
		case within(unbuilt, file.Name):
			r.manifests.Files = append(r.manifests.Files, ManifestFile{File: file, Unbuilt: true})
		default:
			plain = append(plain, file)
		}
	}
	return plain, context.Cause(ctx)
}

// buildOutermost keeps what the overlays build, and not their bases, which may be incomplete.
// It returns the identities of the files that went into them, and the folders that failed.
func (r *reader) buildOutermost(ctx context.Context, t *tree.Tree, folders []string) (used map[string]bool, unbuilt []string, _ error) {
	builds, failures := make([]kustomize.Traced, len(folders)), make([]error, len(folders))
	used, included := map[string]bool{}, map[string]bool{}
	for i, folder := range folders {
		builds[i], failures[i] = kustomizationAt(t, folder).Trace(ctx)
		for _, input := range builds[i].Inputs {
			used[identity(input.Name)] = true
			if home := identity(path.Dir(input.Name)); kustomize.IsKustomization(path.Base(input.Name)) && home != identity(folder) {
				included[home] = true
			}
		}
	}
	for i, folder := range folders {
		switch {
		case included[identity(folder)]:
		case failures[i] != nil:
			unbuilt = append(unbuilt, folder)
			r.manifests.Notes = append(r.manifests.Notes, fmt.Sprintf("%s: its files are judged as patches, after a failure in %s", folder, fault.OneLine(failures[i])))
		default:
			if err := r.keepBuilt(builds[i]); err != nil {
				return nil, nil, err
			}
		}
	}
	return used, unbuilt, nil
}

// kustomizationAt returns the kustomization in a folder that a walk of t has named.
func kustomizationAt(t *tree.Tree, folder string) kustomize.Kustomization {
	if t.Prefix != "" {
		if onDisk, ok := kustomize.FindOnDisk(folder); ok {
			return onDisk // Its bases may lie outside the folder that was named.
		}
	}
	kustomization, _ := kustomize.Find(subtree(t, folder))
	return kustomization
}

// subtree returns the tree of a folder that a walk of t has named.
func subtree(t *tree.Tree, folder string) *tree.Tree {
	sub := *t
	relative, _ := filepath.Rel(path.Clean(t.Prefix), folder)
	sub.Path = filepath.ToSlash(relative)
	return &sub
}

func within(folders []string, name string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
}

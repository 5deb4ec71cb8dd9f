package source

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/pkg/internal/source/kustomize"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A reader turns what was fetched into the manifests of one source.
type reader struct {
	// charts renders the charts that it meets. Without it they are refused, as
	// the hub has values only for a helm source.
	charts *Charts
	total  tree.Tally
	// renderings are those of the charts so far.
	renderings []*helm.Rendering
	// manifests is set if objects of all kinds are wanted. What is rendered then goes
	// there, with its origin, and only files as they lie are returned.
	manifests *Manifests
}

func (r *reader) readDownload(ctx context.Context, got fetch.Download) ([]manifest.File, error) {
	switch {
	case got.Tree != nil:
		files, err := r.readTree(ctx, got.Tree)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", got.Origin, err)
		}
		return files, nil
	case got.Chart != nil:
		return r.render(ctx, &helm.Chart{Name: got.Origin, Archive: got.Chart})
	}
	files := got.Files
	for _, blob := range got.Blobs {
		more, err := r.readBlob(ctx, blob)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}

// readBlob returns the manifests in an archive, or else the blob itself.
func (r *reader) readBlob(ctx context.Context, blob fetch.Blob) ([]manifest.File, error) {
	if !tree.IsArchive(blob.Data) {
		return []manifest.File{{Name: blob.Name, Data: blob.Data}}, r.total.Add(blob.Name, int64(len(blob.Data)))
	}
	files, err := r.readArchive(ctx, blob)
	if err != nil {
		return nil, err
	}
	for i := range files {
		files[i].Name = blob.Name + "//" + files[i].Name
	}
	return files, nil
}

func (r *reader) readArchive(ctx context.Context, blob fetch.Blob) (files []manifest.File, err error) {
	mayBeChart := blob.Path == "" && r.charts != nil
	if mayBeChart {
		if chart, ok := helm.InArchive(blob.Data); ok {
			if files, err = r.render(ctx, chart); err != nil {
				return nil, fmt.Errorf("%s: %w", blob.Name, err)
			}
			return files, nil
		}
	}
	unpacked, err := tree.ReadArchive(ctx, blob.Name, blob.Data)
	if err != nil {
		return nil, err
	}
	t := &tree.Tree{FS: unpacked, Path: blob.Path}
	if chart, ok := helm.Packed(unpacked); ok && mayBeChart {
		t = chart
	}
	if files, err = r.readTree(ctx, t); err != nil {
		return nil, fmt.Errorf("%s: %w", blob.Name, err)
	}
	return files, nil
}

// readTree renders a chart, builds a kustomization, and walks anything else.
func (r *reader) readTree(ctx context.Context, t *tree.Tree) ([]manifest.File, error) {
	if folder, ok := helm.Find(t); ok && r.charts != nil {
		chart, err := helm.InFolder(ctx, t, folder)
		if err != nil {
			return nil, err
		}
		return r.render(ctx, chart)
	}
	if kustomization, ok := kustomize.Find(t); ok {
		return r.build(ctx, kustomization)
	}
	if r.manifests != nil {
		return r.readRepository(ctx, t)
	}
	return r.readPlain(ctx, t)
}

// readPlain walks a folder. As Flux does, it builds each kustomization that it
// meets, and looks no further into that one's folder.
func (r *reader) readPlain(ctx context.Context, t *tree.Tree) ([]manifest.File, error) {
	var nested []string
	files, err := t.Read(ctx, &r.total, func(folder string, children []fs.DirEntry) error {
		if err := r.refuseChart(folder, children); err != nil || !kustomize.IsAmong(children) {
			return err
		}
		nested = append(nested, folder)
		return fs.SkipDir
	})
	if err != nil {
		return nil, err
	}
	for _, folder := range nested {
		built, err := r.build(ctx, kustomizationAt(t, folder))
		if err != nil {
			return nil, err
		}
		for _, file := range built {
			// A base and its overlay build the same objects, and an error has to tell them apart.
			files = append(files, manifest.File{Name: kustomize.NameIn(folder, file), Data: file.Data})
		}
	}
	return files, nil
}

func (r *reader) refuseChart(folder string, children []fs.DirEntry) error {
	switch {
	case !helm.NeedsRendering(children):
		return nil
	case r.charts != nil:
		return fault.Invalidf("%s is a Helm chart inside a plain folder: give that path to have it rendered, or a path that leaves it out", folder)
	}
	return fault.Invalidf("%s is a Helm chart, and only the helm source renders one, from a chart repository or a registry: use that, or give the path of plain CRDs, such as %s",
		folder, path.Join(folder, "crds"))
}

func (r *reader) render(ctx context.Context, chart *helm.Chart) ([]manifest.File, error) {
	r.charts.Rendered = true
	if r.manifests != nil {
		return nil, r.renderManifests(ctx, chart)
	}
	rendering, err := r.charts.CRDs(ctx, chart)
	if err != nil {
		return nil, err
	}
	r.renderings = append(r.renderings, rendering)
	return slices.Clone(rendering.Files), r.total.AddAll(rendering.Files)
}

func (r *reader) build(ctx context.Context, kustomization kustomize.Kustomization) ([]manifest.File, error) {
	if r.manifests != nil {
		built, err := kustomization.Trace(ctx)
		if err != nil {
			return nil, err
		}
		return nil, r.keepBuilt(built)
	}
	files, err := kustomization.Build(ctx)
	if err != nil {
		return nil, err
	}
	return files, r.total.AddAll(files)
}

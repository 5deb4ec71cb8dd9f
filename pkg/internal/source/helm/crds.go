package helm

import (
	"bytes"
	"context"
	"regexp"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const crdKind = "CustomResourceDefinition"

// declaresCRD tells a CRD from a mention of one, as in a comment or a flag.
var declaresCRD = regexp.MustCompile(`\bkind["']?\s*:\s*["']?` + crdKind)

// CRDs returns the files of a chart and its enabled subcharts that hold CRDs.
func (r Release) CRDs(ctx context.Context, from *Chart) ([]manifest.File, error) {
	files, err := tree.Build(ctx, func(ctx context.Context) ([]manifest.File, error) {
		defer muteHelm()()
		loaded, err := r.prepare(from)
		if err != nil {
			return nil, err
		}
		top, err := r.topValues(loaded)
		if err != nil {
			return nil, err
		}
		if err := checkValues(loaded, mergedValues(top)); err != nil {
			return nil, err
		}
		rendered, err := execute(ctx, loaded, top)
		if err != nil {
			return nil, r.templateError(loaded, err)
		}
		rendered = slices.DeleteFunc(rendered, func(f manifest.File) bool { return !bytes.Contains(f.Data, []byte(crdKind)) })
		for i := range rendered {
			rendered[i].Name += " (as rendered)"
		}
		if err := r.checkRendered(rendered); err != nil {
			return nil, err
		}
		var files []manifest.File
		for _, crd := range loaded.CRDObjects() {
			files = append(files, manifest.File{Name: crd.Filename, Data: crd.File.Data})
		}
		if len(files) == 0 && !slices.ContainsFunc(rendered, func(f manifest.File) bool { return declaresCRD.Match(f.Data) }) {
			return nil, fault.Invalidf("it has no crds/, and renders no CRD: see whether one of its values, such as crds.enabled or installCRDs, turns them on")
		}
		files = append(files, rendered...)
		return files, new(tree.Tally).AddAll(files)
	})
	if err != nil {
		return nil, chartError(from.name, err)
	}
	return files, nil
}

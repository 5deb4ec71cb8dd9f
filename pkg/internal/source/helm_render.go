package source

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const crdKind = "CustomResourceDefinition"

// declaresCRD tells a CRD from a mention of one, as in a comment or a flag.
var declaresCRD = regexp.MustCompile(`\bkind["']?\s*:\s*["']?` + crdKind)

// Release is what a chart is rendered with.
type Release struct {
	// Name defaults to the chart's, and Namespace to "default".
	Name, Namespace string
	// Values override the chart's own.
	Values common.Values
}

func (r Release) renderArchive(ctx context.Context, name string, data []byte) ([]manifest.File, error) {
	var packed chartFiles
	if err := packed.addArchive(ctx, "the archive", data, ""); err != nil {
		return nil, chartError(name, err)
	}
	return r.render(ctx, name, packed)
}

// render returns the files of a chart and its enabled subcharts that hold CRDs.
func (r Release) render(ctx context.Context, name string, from chartFiles) ([]manifest.File, error) {
	files, err := build(ctx, func(ctx context.Context) ([]manifest.File, error) {
		defer muteHelm()()
		loaded, err := loader.LoadFiles(from.files)
		if err != nil {
			return nil, invalidError{err}
		}
		rendered, err := r.renderTemplates(ctx, loaded)
		if err != nil {
			return nil, err
		}
		var files []manifest.File
		for _, crd := range loaded.CRDObjects() {
			files = append(files, manifest.File{Name: crd.Filename, Data: crd.File.Data})
		}
		if len(files) == 0 && !slices.ContainsFunc(rendered, func(f manifest.File) bool { return declaresCRD.Match(f.Data) }) {
			return nil, invalidf("it has no crds/, and renders no CRD: see whether one of its values, such as crds.enabled or installCRDs, turns them on")
		}
		files = append(files, rendered...)
		return files, new(budget).spendAll(files)
	})
	if err != nil {
		return nil, chartError(name, err)
	}
	return files, nil
}

// renderTemplates also takes the subcharts that are turned off out of c.
func (r Release) renderTemplates(ctx context.Context, c *chart.Chart) ([]manifest.File, error) {
	values, err := r.resolveValues(c)
	if err != nil {
		return nil, err
	}
	// The zero Engine has no cluster and no DNS: lookup and getHostByName find nothing.
	rendered, err := engine.Engine{}.RenderWithContext(ctx, c, values)
	if err != nil {
		return nil, r.templateError(c, err)
	}
	var files []manifest.File
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if text := rendered[name]; path.Base(name) != "NOTES.txt" && strings.Contains(text, crdKind) {
			files = append(files, manifest.File{Name: name + " (as rendered)", Data: []byte(text)})
		}
	}
	return files, r.checkRendered(files)
}

func (r Release) resolveValues(c *chart.Chart) (common.Values, error) {
	options := common.ReleaseOptions{Name: cmp.Or(r.Name, c.Name()), Namespace: cmp.Or(r.Namespace, "default"), Revision: 1, IsInstall: true}
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
			return nil, invalidf("its dependency %s is missing from charts/: run helm dependency build", summary(wanted.Name))
		}
	}
	// Helm's errors here name keys and types, but no values.
	if err := chartutil.ProcessDependencies(c, r.Values); err != nil {
		return nil, invalidf("choosing subcharts: %w", err)
	}
	const skipSchema = true // Helm would follow a $ref to the network, or to the hub's files
	top, err := commonutil.ToRenderValuesWithSchemaValidation(c, r.Values, options, nil, skipSchema)
	if err != nil {
		return nil, invalidf("merging the values: %w", err)
	}
	merged, err := top.Table("Values")
	if err != nil {
		return nil, invalidf("merging the values: %w", err)
	}
	return top, checkValues(c, merged)
}

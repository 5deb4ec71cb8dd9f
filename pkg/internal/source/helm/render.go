package helm

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/crdfleet/crdfleet/pkg/internal/source/child"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// RenderTrusted renders the chart at the top of fsys, and returns a file for each
// template, sorted by name. It is for a chart that is built in, whose values the
// user has just typed: it needs no child, and its errors are Helm's own, and may quote them.
func (r Release) RenderTrusted(ctx context.Context, fsys fs.FS) ([]manifest.File, error) {
	files, err := InFolder(ctx, &tree.Tree{FS: fsys}, tree.Entry{Name: ".", Resolved: "."})
	if err != nil {
		return nil, err
	}
	p, err := r.prepare(files)
	if err != nil {
		return nil, err
	}
	top, err := p.topValues(cluster{})
	if err != nil {
		return nil, err
	}
	if err := commonutil.ValidateAgainstSchema(p.chart, mergedValues(top)); err != nil {
		return nil, fmt.Errorf("the values do not meet the chart's schema:\n%w", err)
	}
	return p.execute(top, nil)
}

// prepared is a chart that can be rendered any number of times for one release.
type prepared struct {
	Release
	// name is what errors call the chart, and files are its own and its subcharts'.
	name  string
	files []*archive.BufferedFile
	chart *chart.Chart
}

// prepare parses a chart, and takes out the subcharts that are turned off.
func (r Release) prepare(from *Chart) (prepared, error) {
	files, err := from.unpacked()
	if err != nil {
		return prepared{}, err
	}
	c, err := loader.LoadFiles(files)
	if err != nil {
		return prepared{}, fault.Invalid(err)
	}
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
			return prepared{}, fault.Invalidf("its dependency %s is missing from charts/: run helm dependency build", fault.Summary(wanted.Name))
		}
	}
	// Helm's errors here, and in merging, name keys and types but no values.
	if err := chartutil.ProcessDependencies(c, r.Values); err != nil {
		return prepared{}, fault.Invalidf("choosing subcharts: %w", err)
	}
	return prepared{r, from.Name, files, c}, nil
}

// topValues returns what templates know as the dot. They may change it.
func (p prepared) topValues(c cluster) (common.Values, error) {
	capabilities, err := p.capabilities(c)
	if err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{Name: cmp.Or(p.Name, p.chart.Name()), Namespace: cmp.Or(p.Namespace, "default"), Revision: 1, IsInstall: true}
	const skipSchema = true // Helm would follow a $ref to the network, or to the hub's files
	top, err := commonutil.ToRenderValuesWithSchemaValidation(p.chart, p.Values, options, capabilities, skipSchema)
	if err != nil {
		return nil, fault.Invalidf("merging the values: %w", err)
	}
	if release, ok := top["Release"].(map[string]any); ok && p.Service != "" {
		release["Service"] = p.Service
	}
	return top, nil
}

func mergedValues(top common.Values) common.Values {
	merged, _ := top["Values"].(common.Values)
	return merged
}

// execute runs the templates. Its errors may quote values.
func (p prepared) execute(top common.Values, funcs template.FuncMap) ([]manifest.File, error) {
	defer child.Step()()
	// This Engine has no cluster and no DNS: lookup and getHostByName find nothing.
	rendered, err := engine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(context.Background(), p.chart, top)
	if err != nil {
		return nil, err
	}
	var files []manifest.File
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if path.Base(name) != "NOTES.txt" {
			files = append(files, manifest.File{Name: name, Data: []byte(rendered[name])})
		}
	}
	return files, nil
}

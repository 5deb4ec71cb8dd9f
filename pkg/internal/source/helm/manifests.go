package helm

import (
	"context"
	"path"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Output is what one template renders.
type Output struct {
	manifest.File
	// Template is named by its place in the chart's folder. It has no data if that is not known.
	Template manifest.File
}

// Manifests renders all of a chart's templates once, as the release describes the members.
func (r Release) Manifests(ctx context.Context, from *Chart) ([]Output, error) {
	return run(ctx, manifestsJob, r, from)
}

func (p prepared) manifests() ([]Output, error) {
	top, err := p.topValues(cluster{})
	if err != nil {
		return nil, err
	}
	rendered, err := p.execute(top, asItIs)
	if err != nil {
		return nil, p.templateError(p.chart, err)
	}
	templates := map[string][]byte{}
	for _, file := range p.files {
		templates[file.Name] = file.Data
	}
	outputs := make([]Output, len(rendered))
	for i, file := range rendered {
		_, inChart, _ := strings.Cut(file.Name, "/")
		name := path.Join(p.name, inChart)
		outputs[i] = Output{manifest.File{Name: name + renderedSuffix, Data: file.Data}, manifest.File{Name: name, Data: templates[inChart]}}
	}
	return outputs, nil
}

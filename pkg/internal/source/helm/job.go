package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/crdfleet/crdfleet/pkg/internal/source/child"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

var (
	crdsJob      = newJob("chart-crds", prepared.crds)
	manifestsJob = newJob("chart-manifests", prepared.manifests)
)

func init() {
	crdsJob.Serve()
	manifestsJob.Serve()
}

// A request is what a child needs to render a chart.
type request struct {
	Chart   *Chart
	Release Release
	// Values are the release's, as JSON: gob has no null.
	Values []byte
}

// newJob returns a job that loads a chart, checks the values, and goes on with render.
func newJob[Out any](name string, render func(prepared) (Out, error)) child.Job[request, Out] {
	return child.Job[request, Out]{Name: name, Work: func(r request, _ child.Files) (none Out, _ error) {
		if err := json.Unmarshal(r.Values, &r.Release.Values); err != nil {
			return none, err
		}
		p, err := r.Release.prepare(r.Chart)
		if err != nil {
			return none, err
		}
		top, err := p.topValues(cluster{})
		if err != nil {
			return none, err
		}
		if err := checkValues(p.chart, mergedValues(top)); err != nil {
			return none, err
		}
		return render(p)
	}}
}

func run[Out any](ctx context.Context, job child.Job[request, Out], r Release, from *Chart) (out Out, _ error) {
	values, err := json.Marshal(r.Values)
	if err == nil {
		r.Values = nil
		out, err = job.Run(ctx, request{from, r, values}, nil)
	}
	if err != nil {
		return out, chartError(from.Name, err)
	}
	return out, nil
}

var (
	packedSubchart = regexp.MustCompile(`^(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz$`)
	defaultValues  = regexp.MustCompile(`^(charts/[^/]+/)*values\.yaml$`)
)

// unpacked returns a chart's files for Helm's loader. Packed subcharts are opened
// here, so that their values too may be saved in any way, and their text is searched.
func (c *Chart) unpacked() ([]*archive.BufferedFile, error) {
	files := c.Files
	if c.Archive != nil {
		var err error
		if files, err = unpack(c.Archive); err != nil {
			return nil, err
		}
	}
	var all []*archive.BufferedFile
	opened := map[string]bool{}
	for _, file := range files {
		switch {
		case opened[file.Name]: // Helm takes the first.
		case packedSubchart.MatchString(file.Name):
			inner, err := (&Chart{Archive: file.Data}).unpacked()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", fault.Summary(file.Name), err)
			}
			for _, f := range inner {
				f.Name = file.Name + ".unpacked/" + f.Name
			}
			all, opened[file.Name] = append(all, inner...), true
		case defaultValues.MatchString(file.Name):
			text, err := valuesText(fault.Summary(file.Name), file.Data)
			if err != nil {
				return nil, err
			}
			all = append(all, &archive.BufferedFile{Name: file.Name, Data: []byte(text)})
		default:
			all = append(all, file)
		}
	}
	return all, nil
}

// unpack leaves to Helm what helm package has made. What tar has made may have links, which are followed.
func unpack(data []byte) ([]*archive.BufferedFile, error) {
	const damaged = "it is damaged, or not a packed chart: %s"
	if _, plain := InArchive(data); !plain {
		ctx := context.Background() // The child is ended from outside.
		fsys, err := tree.ReadArchive(ctx, "the archive", data)
		if err != nil {
			return nil, fault.Invalidf(damaged, fault.OneLine(err))
		}
		if t, ok := Packed(fsys); ok {
			c := collector{Resolver: tree.NewResolver(t), rules: ignore.Empty()}
			err := c.addFolder(ctx, t.Path, "")
			return c.files, err
		}
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, fault.Invalidf(damaged, fault.OneLine(err))
	}
	return files, nil
}

package helm

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const crdKind = "CustomResourceDefinition"

// declaresCRD tells a CRD from a mention of one, as in a comment or a flag.
var declaresCRD = regexp.MustCompile(`\bkind["']?\s*:\s*["']?` + crdKind)

// declaresOurs finds a Conversion, even one whose kind is misspelt.
var declaresOurs = regexp.MustCompile(`\bapiVersion["']?\s*:\s*["']?crdfleet\.io`)

// A Rendering is the files of a chart and its enabled subcharts that hold CRDs or
// their rules. They may not be used without [Rendering.Compare].
type Rendering struct {
	Files []manifest.File

	chart     string
	hasValues bool
	// variants are the other ways in which the files came out.
	variants []variant
}

// A variant is what a chart renders for a cluster.
type variant struct {
	Cluster cluster
	Files   []manifest.File
}

// CRDs renders a chart: twice as the release describes the members, and once for
// each other cluster that it may tell apart.
func (r Release) CRDs(ctx context.Context, from *Chart) (*Rendering, error) {
	all, err := run(ctx, crdsJob, r, from)
	if err != nil {
		return nil, err
	}
	rendering := &Rendering{Files: all[0].Files, chart: from.Name, hasValues: len(r.Values) > 0, variants: all[1:]}
	if err := rendering.checkHasCRDs(); err != nil {
		return nil, chartError(from.Name, err)
	}
	return rendering, nil
}

// crds returns each way in which the files come out, beginning with the release's.
func (p prepared) crds() ([]variant, error) {
	files, err := p.renderCRDs(cluster{}, asItIs)
	if err != nil {
		return nil, err
	}
	if err := p.checkRendered(files); err != nil {
		return nil, err
	}
	again, err := p.renderCRDs(cluster{}, anotherTime)
	if err != nil {
		return nil, err
	}
	all := withVariant([]variant{{Files: files}}, variant{Files: again})

	others, err := p.otherClusters(files)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		files, err := p.renderCRDs(other, asItIs)
		if errors.As(err, new(templateFailure)) {
			continue // The chart cannot be installed there, so it has no other CRDs for it.
		} else if err != nil {
			return nil, err
		}
		all = withVariant(all, variant{other, files})
	}
	return all, nil
}

// A templateFailure says that the templates did not run to their end.
type templateFailure struct{ error }

func (f templateFailure) Unwrap() error { return f.error }

func (p prepared) renderCRDs(c cluster, funcs template.FuncMap) ([]manifest.File, error) {
	top, err := p.topValues(c)
	if err != nil {
		return nil, err
	}
	rendered, err := p.execute(top, funcs)
	if err != nil {
		return nil, templateFailure{p.templateError(p.chart, err)}
	}
	var files []manifest.File
	for _, crd := range p.chart.CRDObjects() {
		files = append(files, manifest.File{Name: crd.Filename, Data: crd.File.Data})
	}
	for _, file := range rendered {
		// What is not text is the parser's to refuse, if it names a CRD.
		if text, err := yamltext.Decode(file.Data); err == nil {
			file.Data = []byte(text)
		}
		if bytes.Contains(file.Data, []byte(crdKind)) || declaresOurs.Match(file.Data) {
			files = append(files, manifest.File{Name: file.Name + renderedSuffix, Data: file.Data})
		}
	}
	return files, new(tree.Tally).AddAll(files)
}

// withVariant adds a variant unless its text has been seen, as it nearly always has.
func withVariant(all []variant, v variant) []variant {
	same := func(seen variant) bool {
		return slices.EqualFunc(seen.Files, v.Files, func(a, b manifest.File) bool { return bytes.Equal(a.Data, b.Data) })
	}
	if slices.ContainsFunc(all, same) {
		return all
	}
	return append(all, v)
}

const renderedSuffix = " (as rendered)"

func isRendered(f manifest.File) bool { return strings.HasSuffix(f.Name, renderedSuffix) }

func (r *Rendering) checkHasCRDs() error {
	isCRD := func(f manifest.File) bool { return !isRendered(f) || declaresCRD.Match(f.Data) }
	if slices.ContainsFunc(r.Files, isCRD) {
		return nil
	}
	for _, v := range r.variants {
		if !v.Cluster.isReleases() && slices.ContainsFunc(v.Files, isCRD) {
			return fault.Invalidf("it renders CRDs on %s, and none on others: %s", v.Cluster, v.Cluster.wayOn())
		}
	}
	return fault.Invalidf("it has no crds/, and renders no CRD: see whether one of its values, such as crds.enabled or installCRDs, turns them on")
}

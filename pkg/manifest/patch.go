package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// maxPatchGrowth bounds copy operations, each of which can double a CRD.
const maxPatchGrowth = 4 << 20

var errNotAPatch = errors.New("a patch is a list of JSON patch operations, such as [{op: replace, path: /spec/scope, value: Cluster}]")

// Patch returns a bundle in which a JSON patch (RFC 6902), written in YAML or
// JSON, has been applied to the CRDs that match pattern, as in [Bundle.Select].
//
// The patch sees a CRD with its defaults filled in, and with labels and
// annotations even if they are empty. What it makes may have no unknown key,
// and has to keep its name. It keeps its rules: see [Bundle.CheckRules].
func (b *Bundle) Patch(pattern string, patch []byte) (*Bundle, error) {
	operations, err := parsePatch(patch)
	if err != nil {
		return nil, err
	}
	matched, err := b.matching(pattern)
	if err != nil {
		return nil, err
	}
	crds := b.CRDs()
	for i, crd := range crds {
		if !matched[crd.Name()] {
			continue
		}
		if crds[i], err = crd.patched(operations); err != nil {
			return nil, fmt.Errorf("%s: %w", crd.Name(), err)
		}
	}
	return newBundle(crds, b.leftovers)
}

func parsePatch(data []byte) (jsonpatch.Patch, error) {
	text, err := textOf(data)
	if err != nil {
		return nil, err
	}
	if yamltext.EstimateNodes(text) > maxDocumentNodes {
		return nil, errDocumentNodes
	}
	roots, err := document{text, 1}.parse()
	if err != nil {
		return nil, err
	}
	if len(roots) != 1 || roots[0].Kind != yaml.SequenceNode || len(roots[0].Content) == 0 {
		return nil, errNotAPatch
	}
	if err := checkExtent(roots[0], new(yamltext.Gauge)); err != nil {
		return nil, err
	}
	var encoded apiextensionsv1.JSON
	if err := decodeJSON(roots[0], &encoded); err != nil {
		return nil, err
	}
	operations, err := jsonpatch.DecodePatch(encoded.Raw)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotAPatch, err)
	}
	return operations, nil
}

func (c *CRD) patched(operations jsonpatch.Patch) (*CRD, error) {
	text, err := c.patchTarget()
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.AccumulatedCopySizeLimit = maxPatchGrowth
	if text, err = operations.ApplyWithOptions(text, options); err != nil {
		return nil, err
	}
	r := reading{file: c.file}
	if err := r.document(document{string(text), 1}, new(yamltext.Gauge)); err != nil {
		if at, ok := errors.AsType[*lineError](err); ok {
			err = at.err // no file has that line
		}
		return nil, fmt.Errorf("once patched: %w", err)
	}
	if len(r.crds) != 1 || r.crds[0].Name() != c.Name() {
		return nil, errors.New("a patch may not rename a CRD, or turn it into something else")
	}
	r.crds[0].position, r.crds[0].warnings = c.position, c.warnings
	if c.rules != nil {
		return r.crds[0].withRules(c.rules)
	}
	return r.crds[0], nil
}

// patchTarget is the JSON that a patch is applied to.
func (c *CRD) patchTarget() ([]byte, error) {
	type metadata struct {
		Name        string            `json:"name"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	}
	meta := metadata{c.Name(), map[string]string{}, map[string]string{}}
	maps.Copy(meta.Labels, c.object.Labels)
	maps.Copy(meta.Annotations, c.object.Annotations)
	return json.Marshal(struct {
		APIVersion string                                        `json:"apiVersion"`
		Kind       string                                        `json:"kind"`
		Metadata   metadata                                      `json:"metadata"`
		Spec       *apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
	}{crdAPIVersion, crdKind, meta, &c.object.Spec})
}

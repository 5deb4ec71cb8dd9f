package manifest

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// ParseSchema reads one OpenAPI v3 schema from YAML or JSON, within the limits of
// [Parse]. Every duplicate or unknown key is an error. The schema may stand alone
// or, as in a CRD, under the key openAPIV3Schema.
func ParseSchema(data []byte) (*apiextensionsv1.JSONSchemaProps, error) {
	if err := checkSizes([]File{{Name: "the schema", Data: data}}); err != nil {
		return nil, err
	}
	root, err := onlyValue(data)
	if err != nil {
		return nil, err
	}
	if err := checkExtent(root, new(yamltext.Gauge)); err != nil {
		return nil, err
	}
	var validation apiextensionsv1.CustomResourceValidation
	target := reflect.ValueOf(&validation.OpenAPIV3Schema)
	if lookup(root, "openAPIV3Schema") != nil {
		target = reflect.ValueOf(&validation)
	}
	if err := (decoder{}).decode(root, target.Elem()); err != nil {
		return nil, err
	}
	if validation.OpenAPIV3Schema == nil {
		return nil, errorAt(root, "the schema is null")
	}
	return validation.OpenAPIV3Schema, nil
}

func onlyValue(data []byte) (*yaml.Node, error) {
	text, err := textOf(data)
	if err != nil {
		return nil, err
	}
	var values []*yaml.Node
	for doc := range documents(text) {
		roots, err := doc.parse()
		if err != nil {
			return nil, err
		}
		values = append(values, roots...)
	}
	if len(values) != 1 {
		return nil, fmt.Errorf("expected one schema, found %s", excerpt.Count(len(values), "document"))
	}
	return resolve(values[0]), nil
}

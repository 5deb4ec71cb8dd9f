package manifest

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// crd reads node as a CRD. apiVersion and kind apply if it gives none itself.
func (r *reading) crd(node *yaml.Node, apiVersion, kind string) error {
	// A missing separator comes first: it would explain a wrong type too.
	if _, err := entries(node); err != nil {
		return err
	}
	err := r.wholeCRD(node, apiVersion, kind)
	if name := textAt(node, "metadata", "name"); err != nil && r.published && name != "" && len(r.faulty) < maxFaultyCRDs {
		r.faulty = append(r.faulty, faultyCRD{name, inFile(r.file, explain(r.doc, err))})
		return nil
	}
	return err
}

func (r *reading) wholeCRD(node *yaml.Node, apiVersion, kind string) error {
	if err := checkType(node, apiVersion, kind); err != nil {
		return err
	}
	object, found := &apiextensionsv1.CustomResourceDefinition{}, slips{}
	err := decoder{}.decode(node, reflect.ValueOf(object).Elem())
	if err != nil && r.published {
		object, found, err = decodeLeniently(node)
	}
	if err != nil {
		return err
	}
	if hasTemplateAction(object) {
		return &lineError{node.Line, errHelmTemplate}
	}
	crd, err := newCRD(object, r.file, fmt.Sprintf("%s:%d", r.file, node.Line))
	if err != nil {
		return &lineError{node.Line, err}
	}
	crd.line, crd.warnings = node.Line, found.warnings(r.file)
	r.crds = append(r.crds, crd)
	return nil
}

func checkType(node *yaml.Node, apiVersion, kind string) error {
	apiVersionNode, kindNode := node, node
	if values := lookup(node, "apiVersion"); values != nil {
		apiVersionNode, apiVersion = values[0], values[0].Value
	}
	if values := lookup(node, "kind"); values != nil {
		kindNode, kind = values[0], values[0].Value
	}
	switch {
	case apiVersion == crdAPIVersion+"beta1":
		return errorAt(apiVersionNode, "%s: %s is not supported, as Kubernetes 1.22 removed it; use a release with %s CRDs",
			textAt(node, "metadata", "name"), apiVersion, crdAPIVersion)
	case apiVersion != crdAPIVersion:
		return errorAt(apiVersionNode, "this looks like a CRD, but its apiVersion is %q, not %s", apiVersion, crdAPIVersion)
	case kind != crdKind:
		return errorAt(kindNode, "this looks like a CRD, but its kind is %q, not %s", kind, crdKind)
	}
	return nil
}

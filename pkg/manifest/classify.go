package manifest

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

const (
	crdAPIVersion = apiextensionsv1.GroupName + "/v1"
	crdKind       = "CustomResourceDefinition"
	crdListKind   = crdKind + "List"
)

// reading is what one document turned out to hold.
type reading struct {
	file string
	// published is set for a file, which is its publisher's, and not for a patched CRD.
	// Its slips are passed over, and the fault of a CRD waits until that is selected.
	published   bool
	doc         document
	crds        []*CRD
	conversions []*ruleList
	faulty      []faultyCRD
	warnings    []string
	skipped     int
	err         error
}

func (r *reading) document(doc document, gauge *yamltext.Gauge) error {
	// A reading outlives its document, whose text would keep the whole file in memory.
	r.doc = doc
	defer func() { r.doc = document{} }()
	roots, err := doc.parse()
	if err != nil {
		// A ${placeholder} inside brackets is not YAML until it is substituted.
		if !errors.Is(err, yamltext.ErrTooDeep) && strings.Contains(doc.text, "${") && !crdText.MatchString(doc.text) && !conversionText.MatchString(doc.text) {
			r.skipped++
			r.warnings = append(r.warnings, inFile(r.file, &lineError{doc.line, errPlaceholder}).Error())
			return nil
		}
		return err
	}
	for _, root := range roots {
		if err := checkExtent(root, gauge); err != nil {
			return err
		}
		if err := r.value(root); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) value(node *yaml.Node) error {
	node = resolve(node)
	switch kind := textAt(node, "kind"); {
	case isNull(node):
	case node.Kind == yaml.ScalarNode && crdText.MatchString(node.Value):
		return errorAt(node, "this looks like a CRD, but reads as one long string%s", yamltext.PasteHint(node.Value))
	case node.Kind == yaml.ScalarNode && conversionText.MatchString(node.Value):
		return errorAt(node, "this looks like a Conversion, but reads as one long string%s", yamltext.PasteHint(node.Value))
	case kind == crdListKind:
		return r.list(node)
	case meantAsCRD(node):
		return r.crd(node, "", "")
	case slices.ContainsFunc(lookup(node, "items"), holdsOurs), kind == "List":
		return r.list(node)
	case meantAsConversion(node):
		return r.conversion(node)
	case holdsOurs(node):
		for _, item := range node.Content {
			if err := r.value(item); err != nil {
				return err
			}
		}
	default:
		r.skipped++
	}
	return nil
}

func (r *reading) list(node *yaml.Node) error {
	fields, err := entries(node)
	if err != nil {
		return err
	}
	kind := textAt(node, "kind")
	if !strings.HasSuffix(kind, "List") {
		return errorAt(node, "items holds CRDs, but kind is %q, not List; is the file cut short?", kind)
	}
	var items []*yaml.Node
	for _, field := range fields {
		switch field.key.Value {
		case "apiVersion", "kind", "metadata":
		case "items":
			if field.value.Kind != yaml.SequenceNode && !isNull(field.value) {
				return mismatch(field.value, "a list")
			}
			items = field.value.Content
		default:
			return errorAt(field.key, "unknown field %q in a %s", field.key.Value, kind)
		}
	}
	for _, item := range items {
		if kind == crdListKind {
			// The API server leaves the type out of the items of a typed list.
			err = r.crd(resolve(item), textAt(node, "apiVersion"), crdKind)
		} else {
			err = r.value(item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// meantAsCRD reports whether node is a CRD or a damaged one, which must be
// refused and not skipped. Any one sign is enough, wherever it is repeated.
func meantAsCRD(node *yaml.Node) bool {
	kinds, apiVersions := lookup(node, "kind"), lookup(node, "apiVersion")
	for _, kind := range kinds {
		if strings.EqualFold(kind.Value, crdKind) {
			return true
		}
	}
	for _, apiVersion := range apiVersions {
		inGroup := strings.HasPrefix(apiVersion.Value, apiextensionsv1.GroupName)
		cutShort := kinds == nil && strings.HasPrefix(crdAPIVersion, apiVersion.Value)
		if inGroup && textAt(node, "kind") != "ConversionReview" || cutShort {
			return true
		}
	}
	// Crossplane and kcp have kinds of the same shape, so shape counts only
	// where the document does not plainly say that it is something else.
	if kinds != nil && apiVersions != nil && !strings.HasPrefix(strings.ToLower(kinds[0].Value), "custom") {
		return false
	}
	return slices.ContainsFunc(lookup(node, "spec"), func(spec *yaml.Node) bool {
		return lookup(spec, "group") != nil && lookup(spec, "names") != nil
	})
}

// holdsOurs reports whether node is a sequence with a CRD or a Conversion in it, at
// any depth of lists.
func holdsOurs(node *yaml.Node) bool {
	return node.Kind == yaml.SequenceNode && slices.ContainsFunc(node.Content, func(item *yaml.Node) bool {
		item = resolve(item)
		return meantAsCRD(item) || meantAsConversion(item) || holdsOurs(item) || slices.ContainsFunc(lookup(item, "items"), holdsOurs)
	})
}

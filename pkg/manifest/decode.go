package manifest

import (
	"encoding/base64"
	"reflect"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A decoder reads nodes into Go values. The zero one refuses every unknown key.
type decoder struct {
	// slips, if set, takes the foreign keywords that an API server drops unseen.
	slips slips
	// inUnion is set beneath items and additionalProperties. Elsewhere a server sees
	// an unknown key, and kubectl and Helm have it refused.
	inUnion bool
}

// decode fills the addressable out from node, following the json tags of its
// type. Going by way of JSON would lose line numbers, and would not be strict:
// the unmarshallers of items and additionalProperties ignore unknown keys.
func (d decoder) decode(node *yaml.Node, out reflect.Value) error {
	node = resolve(node)
	if isNull(node) {
		return nil
	}
	switch target := out.Addr().Interface().(type) {
	case *apiextensionsv1.CustomResourceDefinitionStatus, *metav1.Time, *metav1.FieldsV1:
		// Written by a server, perhaps a newer one, and never kept.
		return nil
	case *apiextensionsv1.JSON:
		return decodeJSON(node, target)
	case *apiextensionsv1.JSONSchemaProps:
		return d.decodeSchema(node, target)
	case *apiextensionsv1.JSONSchemaPropsOrArray:
		return d.decodeUnion(node, &target.Schema, &target.JSONSchemas)
	case *apiextensionsv1.JSONSchemaPropsOrBool:
		return d.decodeUnion(node, &target.Schema, &target.Allows)
	case *apiextensionsv1.JSONSchemaPropsOrStringArray:
		return d.decodeUnion(node, &target.Schema, &target.Property)
	case *apiextensionsv1.CustomResourceDefinitionVersion:
		return d.decodeVersion(node, out)
	case *[]byte:
		return decodeCABundle(node, target)
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		return d.decode(node, out.Elem())
	case reflect.Struct:
		return d.decodeStruct(node, out)
	case reflect.Map:
		return d.decodeMap(node, out)
	case reflect.Slice:
		return d.decodeSlice(node, out)
	default:
		return decodeScalar(node, out)
	}
}

func (d decoder) decodeUnion(node *yaml.Node, schema **apiextensionsv1.JSONSchemaProps, otherwise any) error {
	d.inUnion = true
	if node.Kind == yaml.MappingNode {
		return d.decode(node, reflect.ValueOf(schema).Elem())
	}
	return d.decode(node, reflect.ValueOf(otherwise).Elem())
}

func (d decoder) decodeSchema(node *yaml.Node, schema *apiextensionsv1.JSONSchemaProps) error {
	if err := d.decodeStruct(node, reflect.ValueOf(schema).Elem()); err != nil {
		return err
	}
	// Only the schema's type tells whether "default: no" is a word or a boolean.
	if schema.Type == "boolean" && schema.Default != nil {
		if value, ok := boolean(lookup(node, "default")[0]); ok {
			return encodeJSON(value, schema.Default)
		}
	}
	return nil
}

func (d decoder) decodeVersion(node *yaml.Node, out reflect.Value) error {
	if err := d.decodeStruct(node, out); err != nil {
		return err
	}
	// Generators write these two after the schema, so a file that was cut off
	// inside a schema is otherwise a valid CRD with fewer fields.
	if lookup(node, "served") == nil && lookup(node, "storage") == nil {
		return errorAt(node, "version %q has neither served nor storage; is the file cut short?", textAt(node, "name"))
	}
	return nil
}

// decodeCABundle leaves out what is not base64: like any other value that is
// not a certificate, it is a placeholder for an injector to replace.
func decodeCABundle(node *yaml.Node, out *[]byte) error {
	if node.Kind != yaml.ScalarNode {
		return mismatch(node, "a base64 string")
	}
	if strings.Contains(node.Value, "-----BEGIN") {
		return errorAt(node, "caBundle holds plain PEM; encode it in base64")
	}
	if data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), "")); err == nil {
		*out = data
	}
	return nil
}

func (d decoder) decodeStruct(node *yaml.Node, out reflect.Value) error {
	all, err := entries(node)
	if err != nil {
		return err
	}
	fields := fieldsOf(out.Type())
	for _, e := range all {
		index, known := fields[e.key.Value]
		if !known {
			if d.slips == nil || !d.inUnion || out.Type() != reflect.TypeFor[apiextensionsv1.JSONSchemaProps]() || !isForeign(e) {
				return unknownField(e.key, out.Type())
			}
			d.slips.add(e.key, "%.60q has no place in a CRD, and is left out, as with kubectl")
			continue
		}
		if err := d.decode(e.value, out.FieldByIndex(index)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) decodeMap(node *yaml.Node, out reflect.Value) error {
	all, err := entries(node)
	if err != nil {
		return err
	}
	out.Set(reflect.MakeMapWithSize(out.Type(), len(all)))
	value := reflect.New(out.Type().Elem()).Elem()
	for _, e := range all {
		value.SetZero()
		if err := d.decode(e.value, value); err != nil {
			return err
		}
		out.SetMapIndex(reflect.ValueOf(e.key.Value), value)
	}
	return nil
}

func (d decoder) decodeSlice(node *yaml.Node, out reflect.Value) error {
	if node.Kind != yaml.SequenceNode {
		return mismatch(node, "a list")
	}
	out.Set(reflect.MakeSlice(out.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if err := d.decode(item, out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

var fieldCache sync.Map // of reflect.Type to the result of fieldsOf

// fieldsOf maps the JSON names of a struct's fields to their indexes.
func fieldsOf(t reflect.Type) map[string][]int {
	cached, _ := fieldCache.Load(t)
	if fields, ok := cached.(map[string][]int); ok {
		return fields
	}
	fields := map[string][]int{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Index
		} else if field.Anonymous {
			for name, index := range fieldsOf(field.Type) {
				fields[name] = append([]int{field.Index[0]}, index...)
			}
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func unknownField(key *yaml.Node, t reflect.Type) error {
	for name := range fieldsOf(t) {
		if strings.EqualFold(name, key.Value) {
			return errorAt(key, "unknown field %q in %s; did you mean %q?", key.Value, t.Name(), name)
		}
	}
	return errorAt(key, "unknown field %q in %s; check its spelling and indentation", key.Value, t.Name())
}

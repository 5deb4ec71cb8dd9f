package compat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type (
	crd        = apiextensionsv1.CustomResourceDefinition
	crdVersion = apiextensionsv1.CustomResourceDefinitionVersion
	schema     = apiextensionsv1.JSONSchemaProps
)

// must is for fixtures, which fail only if the test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[T any](text string) T {
	var value T
	err := yaml.Unmarshal([]byte(text), &value)
	return must(value, err)
}

// fields is the schema of an object with the given properties.
func fields(properties string, keywords ...string) string {
	return "{" + strings.Join(append([]string{"type: object", "properties: {" + properties + "}"}, keywords...), ", ") + "}"
}

// served is a version whose spec has the given schema.
func served(name, spec string) crdVersion {
	return crdVersion{Name: name, Served: true, Schema: &apiextensionsv1.CustomResourceValidation{
		OpenAPIV3Schema: new(parse[schema](fields("spec: " + spec))),
	}}
}

func unserved(name, spec string) crdVersion {
	v := served(name, spec)
	v.Served = false
	return v
}

func withSubresources(v crdVersion, subresources string) crdVersion {
	v.Subresources = new(parse[apiextensionsv1.CustomResourceSubresources](subresources))
	return v
}

// widgets is a CRD that stores the first of its versions.
func widgets(versions ...crdVersion) *crd {
	c := harness.CRD("example.com", "Widget")
	c.Spec.Versions = versions
	c.Spec.Versions[0].Storage = true
	return c
}

func desire(c *crd) *manifest.CRD { return must(manifest.New(c)).CRDs()[0] }

func widget(version, name, spec string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: parse[map[string]any](fmt.Sprintf(
		"{apiVersion: example.com/%s, kind: Widget, metadata: {namespace: default, name: %q}, spec: %s}", version, name, spec))}
}

// check does what a caller does with a cluster's objects. Each must be one that
// every version to be read shows in full.
func check(c *compat.Comparison, objects ...*unstructured.Unstructured) []v1alpha1.Finding {
	return checkOn("", c, objects...)
}

// checkOn is like check, for a server whose version is known unless that is "".
func checkOn(server string, c *compat.Comparison, objects ...*unstructured.Unstructured) []v1alpha1.Finding {
	k := c.NewCheck()
	if server != "" && c.NeedsServerVersion() {
		k.OnServer(server)
	}
	for _, obj := range objects {
		for _, version := range c.VersionsToRead() {
			read := obj.DeepCopy()
			read.SetAPIVersion(obj.GroupVersionKind().Group + "/" + version)
			k.Add(read)
		}
		if c.NeedsMetadata() {
			k.AddMetadata(&metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName(), ManagedFields: obj.GetManagedFields()})
		}
	}
	return k.Findings()
}

// harm leaves out the schema changes.
func harm(findings []v1alpha1.Finding) []v1alpha1.Finding {
	return slices.DeleteFunc(findings, func(f v1alpha1.Finding) bool { return f.Rule == v1alpha1.RuleSchemaChange })
}

// expect compares findings with lines of "severity rule version path objects".
func expect(t *testing.T, findings []v1alpha1.Finding, want ...string) {
	t.Helper()
	var got []string
	ids := map[string]bool{}
	for _, f := range findings {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(f.Severity, f.Rule, f.Version, f.Path, f.Objects)), " "))
		if ids[f.ID] {
			t.Errorf("two findings have the ID %s", f.ID)
		}
		ids[f.ID] = true
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("findings (-want +got):\n%s\n%+v", diff, findings)
	}
}

func expectVersions(t *testing.T, c *compat.Comparison, want ...string) {
	t.Helper()
	if got := c.VersionsToRead(); !slices.Equal(got, want) {
		t.Errorf("versions to read = %v, want %v", got, want)
	}
}

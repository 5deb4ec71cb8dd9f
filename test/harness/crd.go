package harness

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

var (
	names     atomic.Int64
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Name returns a short DNS label that recalls the test, and is new on each call.
func Name(t testing.TB) string {
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "")
	return fmt.Sprintf("%.24s-%d", name, names.Add(1))
}

// Group returns an API group that is new on each call.
func Group(t testing.TB) string { return Name(t) + ".crdfleet.test" }

// A CRDOption changes the CRD that is being built.
type CRDOption func(*apiextensionsv1.CustomResourceDefinition)

// CRD builds a namespaced CRD with one version, v1, whose spec has the integer
// field size. The plural is the kind in lower case with an s.
func CRD(group, kind string, options ...CRDOption) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type: "object",
					Properties: map[string]apiextensionsv1.JSONSchemaProps{
						"spec": {Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"size": {Type: "integer"}}},
					},
				}},
			}},
		},
	}
	for _, option := range options {
		option(crd)
	}
	return crd
}

// WithField adds an optional field of a scalar type to the spec of every version.
func WithField(name, scalarType string) CRDOption {
	return func(crd *apiextensionsv1.CustomResourceDefinition) {
		for _, version := range crd.Spec.Versions {
			version.Schema.OpenAPIV3Schema.Properties["spec"].Properties[name] = apiextensionsv1.JSONSchemaProps{Type: scalarType}
		}
	}
}

// WithShortNames sets the short names.
func WithShortNames(shortNames ...string) CRDOption {
	return func(crd *apiextensionsv1.CustomResourceDefinition) { crd.Spec.Names.ShortNames = shortNames }
}

// WithVersions replaces v1 by served versions with its schema.
func WithVersions(storage string, others ...string) CRDOption {
	return func(crd *apiextensionsv1.CustomResourceDefinition) {
		template := crd.Spec.Versions[0]
		crd.Spec.Versions = nil
		for _, name := range append([]string{storage}, others...) {
			version := template.DeepCopy()
			version.Name, version.Storage = name, name == storage
			crd.Spec.Versions = append(crd.Spec.Versions, *version)
		}
	}
}

// YAML renders CRDs as one file of several documents.
func YAML(crds ...*apiextensionsv1.CustomResourceDefinition) []byte {
	var file []byte
	for _, crd := range crds {
		document, err := yaml.Marshal(crd)
		utilruntime.Must(err) // Only a malformed literal in a test gets here.
		file = append(append(file, "---\n"...), document...)
	}
	return file
}

// CreateCRD creates a copy of crd, waits until it is established, and returns it as it then is.
func (s *Server) CreateCRD(t testing.TB, crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	must(t, s.Client.Create(t.Context(), crd.DeepCopy()))
	return s.WaitEstablished(t, crd.Name)
}

// WaitEstablished waits until the CRD exists and is established, and returns it.
func (s *Server) WaitEstablished(t testing.TB, name string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	Eventually(t, func() error {
		if err := s.Client.Get(t.Context(), client.ObjectKey{Name: name}, crd); err != nil {
			return err
		}
		if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			return fmt.Errorf("%s is not established: %v", name, crd.Status.Conditions)
		}
		return nil
	})
	return crd
}

// DeleteCRD deletes a CRD, also where another test has installed the guard.
func (s *Server) DeleteCRD(t testing.TB, name string) {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, s.Client.Patch(t.Context(), crd, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"crdfleet.io/unlock":"true"}}}`))))
	must(t, s.Client.Delete(t.Context(), crd))
}

// GetCRD reads a CRD that has to exist.
func (s *Server) GetCRD(t testing.TB, name string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	must(t, s.Client.Get(t.Context(), client.ObjectKey{Name: name}, crd))
	return crd
}

package docs_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/manifests"
	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

// otherTools have kinds that a plain API server does not serve. Their examples are only parsed.
var otherTools = []string{"data.example.com", "kustomize.toolkit.fluxcd.io", "argoproj.io", "kustomize.config.k8s.io", "monitoring.coreos.com"}

var (
	installCRDs  sync.Once
	hereDocument = regexp.MustCompile(`(?s)<<'?(?:END|EOF)'?\n(apiVersion:.*?\n)(?:END|EOF)\n`)
)

func hubServer(t *testing.T) *harness.Server {
	t.Helper()
	server := harness.Shared(t, 0)
	installCRDs.Do(func() {
		names, err := fs.Glob(manifests.CRDs, "crds/*.yaml")
		check(t, err)
		for _, name := range names {
			data, err := manifests.CRDs.ReadFile(name)
			check(t, err)
			var crd apiextensionsv1.CustomResourceDefinition
			check(t, yaml.Unmarshal(data, &crd))
			server.CreateCRD(t, &crd)
		}
		harness.Eventually(t, func() error {
			return errors.Join(server.Client.List(t.Context(), &v1alpha1.CRDSetList{}), server.Client.List(t.Context(), &v1alpha1.ManagedClusterList{}))
		})
	})
	return server
}

func TestAServerAcceptsTheExamples(t *testing.T) {
	t.Parallel()
	server, accepted := hubServer(t), 0
	for _, example := range examples(t) {
		for _, document := range documents(t, example) {
			object := asObject(t, example, document)
			if object == nil || slices.Contains(otherTools, object.GroupVersionKind().Group) {
				continue
			}
			if object.GetKind() == v1alpha1.KindConversion {
				if err := loadRules(object); err != nil {
					t.Errorf("%v: %v", example, err)
				}
				continue
			}
			if name := object.GetNamespace(); name != "" {
				check(t, client.IgnoreAlreadyExists(server.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})))
			} else {
				object.SetNamespace(metav1.NamespaceDefault) // The client drops it for a cluster-scoped kind.
			}
			if err := server.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
				t.Errorf("%v: %v", example, err)
			}
			accepted++
		}
	}
	wantSome(t, accepted, "objects")
}

// loadRules reads a Conversion, which no server has, beside a CRD that can hold any field.
func loadRules(conversion *unstructured.Unstructured) error {
	plural, group, _ := strings.Cut(conversion.GetName(), ".")
	crd, err := manifest.Definition{Group: group, Kind: "Example", Plural: plural, Versions: []manifest.DefinitionVersion{{Name: "v1"}}}.CRD()
	if err != nil {
		return err
	}
	rules, err := conversion.MarshalJSON()
	if err == nil {
		_, err = manifest.Parse(manifest.File{Name: "crd", Data: harness.YAML(crd)}, manifest.File{Name: "rules", Data: rules})
	}
	return err
}

func TestTheJSONExamplesParse(t *testing.T) {
	t.Parallel()
	for _, block := range manual(t).blocks {
		if block.language == "json" && !json.Valid([]byte(block.text)) {
			t.Errorf("%v is not JSON", block)
		}
	}
}

// examples returns the YAML of the manual, here-documents included, and of manifests/examples.
func examples(t *testing.T) []excerpt {
	t.Helper()
	var all []excerpt
	for _, block := range manual(t).blocks {
		if block.language == "yaml" || block.language == "yml" {
			all = append(all, block.excerpt)
		}
		for _, match := range hereDocument.FindAllStringSubmatch(block.text, -1) {
			all = append(all, excerpt{block.path, block.line, match[1]})
		}
	}
	check(t, filepath.WalkDir(root+"/manifests/examples", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".yaml" && filepath.Base(path) != "Chart.yaml" {
			all = append(all, excerpt{path, 1, readFile(t, path)})
		}
		return err
	}))
	return all
}

func documents(t *testing.T, example excerpt) []map[string]any {
	t.Helper()
	var all []map[string]any
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(example.text))); ; {
		data, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return all
		}
		var document map[string]any
		if err := errors.Join(err, yaml.UnmarshalStrict(data, &document)); err != nil {
			t.Errorf("%v: %v", example, err)
			return all
		}
		if document != nil {
			all = append(all, document)
		}
	}
}

// asObject completes a spec or a source to a CRDSet. A kubeconfig's user and
// values of the chart are no objects: it checks those itself, and returns nil.
func asObject(t *testing.T, example excerpt, document map[string]any) *unstructured.Unstructured {
	t.Helper()
	if document["kind"] != nil {
		return &unstructured.Unstructured{Object: document}
	}
	spec := map[string]any{"source": map[string]any{"configMap": map[string]any{"name": "crds"}}, "clusterSelector": map[string]any{}}
	switch given, isSpec := document["spec"].(map[string]any); {
	case isSpec:
		maps.Copy(spec, given)
	case document["source"] != nil:
		maps.Copy(spec, document)
		clear(document)
	case document["jobs"] != nil, document["workflow"] != nil:
		return nil // TestThePipelinesReviewAChange runs it.
	case document["exec"] != nil:
		user, err := json.Marshal(document)
		if err := errors.Join(err, yaml.UnmarshalStrict(user, &clientcmdv1.AuthInfo{})); err != nil {
			t.Errorf("%v is not a kubeconfig's user: %v", example, err)
		}
		return nil
	default:
		wantChartValues(t, example, document)
		return nil
	}
	document["spec"] = spec
	set := &unstructured.Unstructured{Object: document}
	set.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("CRDSet"))
	set.SetName("example")
	return set
}

func wantChartValues(t *testing.T, example excerpt, document map[string]any) {
	t.Helper()
	paths, err := filepath.Glob(root + "/deploy/*/values.yaml")
	check(t, err)
	if len(paths) != 1 {
		t.Fatalf("want the values of one chart, got %v", paths)
	}
	var defaults map[string]any
	check(t, yaml.Unmarshal([]byte(readFile(t, paths[0])), &defaults))
	for _, key := range unknownValues(document, defaults) {
		t.Errorf("%v is not an object, nor a set's spec or source, and the chart has no value %s", example, key)
	}
}

// unknownValues lets a map whose default is empty have any keys.
func unknownValues(given, defaults map[string]any) []string {
	var unknown []string
	for key, value := range given {
		byDefault, known := defaults[key]
		if !known && len(defaults) > 0 {
			unknown = append(unknown, key)
		}
		inner, _ := value.(map[string]any)
		innerDefaults, _ := byDefault.(map[string]any)
		for _, path := range unknownValues(inner, innerDefaults) {
			unknown = append(unknown, key+"."+path)
		}
	}
	return unknown
}

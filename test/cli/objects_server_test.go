package cli_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const richSpec = `{type: object, required: [size, limit], x-kubernetes-validations: [{rule: "self.size <= self.limit"}], properties: {
  size: {type: integer, minimum: 1}, limit: {type: integer, default: 5}, color: {type: string, enum: [red, blue]},
  code: {type: string, pattern: "^[a-z]+$", maxLength: 4, x-kubernetes-validations: [{rule: "self != oldSelf"}]},
  port: {x-kubernetes-int-or-string: true}, at: {type: string, format: date-time}, note: {type: string, nullable: true},
  tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, required: [id], properties: {id: {type: string}}}},
  weights: {type: object, additionalProperties: {type: number}}, free: {type: object, x-kubernetes-preserve-unknown-fields: true},
  inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}}`

// edits has values, good and bad, for the fields of a manifest.
var edits = map[string][]string{
	"spec.size": {"0", "5", "6", "'1'", "1.5", "2.0", "null"}, "spec.limit": {"1", "9", "null"}, "spec.color": {"red", "green", "null", "true"},
	"spec.code": {"abc", "ABC", "abcde"}, "spec.port": {"80", "http", "[]"}, "spec.at": {"'2026-01-01T00:00:00Z'", "noon"}, "spec.note": {"null", "x"},
	"spec.tags": {"[a, b]", "[a, a]", "[null]"}, "spec.parts": {"[{id: a}, {id: b}]", "[{id: a}, {id: a}]", "[{}]", "[{id: a, more: 1}]"},
	"spec.weights": {"{a: 1.5}", "{a: b}", "{a: null}"}, "spec.free": {"{any: {$patch: 1}}", "1"}, "spec.unknown": {"1", "null"}, "unknown": {"{}"},
	"spec.inner":    {"{apiVersion: v1, kind: Pod, metadata: {name: a}}", "{kind: Pod}"},
	"status":        {"{count: 1}", "{count: one}"},
	"metadata.name": {"Upper", "a.b", "''"}, "metadata.labels": {"{a: b}", "{a: 1}", "{a: 'b c'}", "null"}, "metadata.label": {"{a: b}"},
	"metadata.creationTimestamp": {"null"},
}

func TestCheckAgreesWithAServerOnWhichManifestsItTakes(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	crd := widgetsWith(t, group, richSpec)
	crds := harness.TempFile(t, "crds.yaml", harness.YAML(crd))
	valid := server.CreateObject(t, server.CreateCRD(t, crd), "valid", "{size: 2}")
	config := rest.CopyConfig(server.Config)
	config.QPS = -1
	widgets := dynamic.NewForConfigOrDie(config).Resource(valid.GroupVersionKind().GroupVersion().WithResource("widgets")).Namespace("default")

	var cases [][]string
	for field, values := range edits {
		for _, value := range values {
			cases = append(cases, []string{field + "=" + value})
		}
	}
	slices.SortFunc(cases, slices.Compare)
	random, singles := rand.New(rand.NewPCG(1, 2)), len(cases)
	for range 20 {
		cases = append(cases, slices.Concat(cases[random.IntN(singles)], cases[random.IntN(singles)]))
	}
	verdicts, file := map[bool]int{}, filepath.Join(t.TempDir(), "widget.json")
	for _, changes := range cases {
		object := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"size": int64(2)}}}
		object.SetGroupVersionKind(valid.GroupVersionKind())
		object.SetName("tried")
		for _, change := range changes {
			field, text, _ := strings.Cut(change, "=")
			var value any
			check(t, yaml.Unmarshal([]byte(text), &value))
			check(t, unstructured.SetNestedField(object.Object, value, strings.Split(field, ".")...))
		}
		data, err := json.Marshal(object.Object)
		check(t, err)
		check(t, os.WriteFile(file, data, 0o600))
		_, err = widgets.Create(t.Context(), object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		if err != nil && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
			t.Fatalf("%v: %v", changes, err)
		}
		verdicts[err == nil]++
		if result := harness.Run(t, "check", "-f", crds, "--objects", file); result.ExitCode != map[bool]int{true: 0, false: 2}[err == nil] {
			t.Errorf("%v: the server says %v, and check %v", changes, err, result)
		}
	}
	if t.Logf("taken: %v", verdicts); verdicts[true] < 20 || verdicts[false] < 20 {
		t.Errorf("want many of each verdict, got %v", verdicts)
	}
}

func TestInventoryCountsInvalidObjectsAndShowsWhoCanStillDeleteACRD(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	crd := server.CreateCRD(t, widgetsWith(t, group, `{type: object, properties: {size: {type: integer}}}`))
	for size := range 5 {
		server.CreateObject(t, crd, fmt.Sprint("w", size), fmt.Sprintf("{size: %d}", size))
	}
	crd.Spec = widgetsWith(t, group, `{type: object, properties: {size: {type: integer, minimum: 1, x-kubernetes-validations: [{rule: "self != 3"}]}}}`).Spec
	crd.Labels, crd.Annotations = map[string]string{v1alpha1.LabelSet: "toys"}, map[string]string{"meta.helm.sh/release-name": "shop"}
	check(t, server.Client.Update(t.Context(), crd))

	args := []string{"inventory", crd.Name, "--kubeconfig", server.KubeconfigFile, "--objects"}
	check(t, contains(squeeze(run(t, 0, args...).Stdout), "OBJECTS INVALID", "set toys 5 2 ", "at risk: "+crd.Name, "Helm release shop can still delete it"))
	check(t, contains(run(t, 0, append(args, "-o", "json")...).Stdout, `"invalid": 2`, `"deletableBy": "Helm release shop"`))
	check(t, contains(run(t, 0, append(args, "-o", "csv")...).Stdout, ",5,,2,Helm release shop"))

	crd.Annotations["helm.sh/resource-policy"] = "keep"
	delete(crd.Annotations, "meta.helm.sh/release-name")
	check(t, server.Client.Update(t.Context(), crd))
	if text := run(t, 0, args...).Stdout; strings.Contains(text, "at risk") {
		t.Errorf("Helm has let go, and yet:\n%s", text)
	}
}

func TestInventoryShowsAWaiverThatIsInForce(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	crd := server.CreateCRD(t, widgetsWith(t, group, `{type: object, properties: {size: {type: integer}}}`))
	server.CreateObject(t, crd, "large", "{size: 10}")
	crds := harness.TempFile(t, "crds.yaml", harness.YAML(widgetsWith(t, group, `{type: object, properties: {size: {type: integer, maximum: 9}}}`)))
	objects := harness.TempFile(t, "a.yaml", []byte(strings.Replace(widgetManifest("large", "size: 10"), "example.com", group, 1)))
	id := decode[objectsOutput](t, run(t, 2, "check", "-f", crds, "--objects", objects, "-o", "json").Stdout).CRDs[0].Findings[0].ID
	run(t, 0, "apply", "-f", crds, "--kubeconfig", server.KubeconfigFile, "--waive", id)

	args := []string{"inventory", crd.Name, "--kubeconfig", server.KubeconfigFile}
	check(t, contains(run(t, 0, args...).Stdout, "waived: "+crd.Name, id+" InvalidObjects v1 .spec.size"))
	check(t, contains(run(t, 0, append(args, "-o", "json")...).Stdout, `"id": "`+id+`"`))
	check(t, contains(run(t, 0, append(args, "-o", "csv")...).Stdout, id+" InvalidObjects"))
}

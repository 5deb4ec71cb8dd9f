package compat_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestPublishedReleasesGetTheirKnownVerdicts(t *testing.T) {
	for _, tc := range []struct {
		project, from, to string
		blockers          []v1alpha1.Rule
	}{
		{"prometheus-operator", "v0.70.0", "v0.79.2", nil},
		{"prometheus-operator", "v0.79.2", "v0.93.0", nil},
		{"cert-manager", "v1.19.6", "v1.21.1", nil},
		{"gateway-api", "v0.6.2", "v1.0.0", nil},
		{"gateway-api", "v1.0.0", "v1.1.0", nil},
		{"gateway-api", "v1.1.0", "v1.2.1", nil},
		{"gateway-api", "v1.2.1", "v1.6.1", nil},
		{"gateway-api", "v1.0.0-experimental", "v1.2.1-experimental", nil},
		{"gateway-api", "v1.0.0-experimental", "v1.1.0-experimental", []v1alpha1.Rule{"SubresourceRemoved"}},
		{"flux-source-controller", "v0.36.1", "v1.8.5", []v1alpha1.Rule{"DataLoss"}},
		{"flux-source-controller", "v1.0.0", "v1.6.2", []v1alpha1.Rule{"DataLoss"}},
		{"karpenter", "v0.37.0", "v1.0.9", []v1alpha1.Rule{"DataLoss", "InvalidObjects"}},
	} {
		t.Run(tc.project+" "+tc.from+" to "+tc.to, func(t *testing.T) {
			dir := harness.Corpus(t, tc.project+"/"+tc.from)
			next, objects := load(harness.Corpus(t, tc.project+"/"+tc.to)), examples(t, dir)
			blockers, judged := sets.New[v1alpha1.Rule](), 0
			for _, old := range load(dir).CRDs() {
				if next.Get(old.Name()) == nil {
					continue
				}
				stored := store(old.Object(), objects)
				judged += len(stored)
				for _, f := range checkStored(old.Object(), next.Get(old.Name()), stored) {
					if f.Severity == v1alpha1.SeverityBlocker {
						blockers.Insert(f.Rule)
						t.Log(old.Name(), f.Message)
					}
				}
			}
			if got := sets.List(blockers); judged == 0 || !slices.Equal(got, tc.blockers) {
				t.Errorf("%d objects gave the blockers %v, want %v", judged, got, tc.blockers)
			}
		})
	}
}

func TestFluxBlocksOnlyOnAGitImplementationThatWasChosen(t *testing.T) {
	const name = "gitrepositories.source.toolkit.fluxcd.io"
	dir := harness.Corpus(t, "flux-source-controller/v0.36.1")
	old, next := load(dir).Get(name).Object(), load(harness.Corpus(t, "flux-source-controller/v1.8.5")).Get(name)
	stored := store(old, examples(t, dir))
	severity := func() v1alpha1.Severity { return checkStored(old, next, stored)[0].Severity }
	if got := severity(); got != v1alpha1.SeverityWarning {
		t.Errorf("at its default, the worst finding is a %s", got)
	}
	if err := unstructured.SetNestedField(stored[0].Object, "libgit2", "spec", "gitImplementation"); err != nil {
		t.Fatal(err)
	}
	if got := severity(); got != v1alpha1.SeverityBlocker {
		t.Errorf("with libgit2, the worst finding is a %s", got)
	}
}

func TestAnAlphaBackendTLSPolicyWouldLoseItsWholeSpec(t *testing.T) {
	const name = "backendtlspolicies.gateway.networking.k8s.io"
	old := load(harness.Corpus(t, "gateway-api/v1.0.0-experimental")).Get(name).Object()
	next := load(harness.Corpus(t, "gateway-api/v1.2.1-experimental")).Get(name)
	policy := &unstructured.Unstructured{Object: parse[map[string]any](`
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: BackendTLSPolicy
metadata: {namespace: shop, name: payments}
spec:
  targetRef: {group: "", kind: Service, name: payments}
  tls: {hostname: payments.example.com, wellKnownCACerts: System}`)}
	expect(t, harm(checkStored(old, next, nil)), "warning VersionRemoved v1alpha2 0")
	expect(t, harm(checkStored(old, next, store(old, []*unstructured.Unstructured{policy}))),
		"blocker DataLoss v1alpha3 .spec.targetRef 1", "blocker DataLoss v1alpha3 .spec.tls 1",
		"blocker InvalidObjects v1alpha3 .spec.targetRefs 1", "blocker InvalidObjects v1alpha3 .spec.validation 1",
		"warning VersionRemoved v1alpha2 0")
}

func load(dir string) *manifest.Bundle {
	var files []manifest.File
	for _, name := range must(filepath.Glob(filepath.Join(dir, "*.yaml"))) {
		files = append(files, manifest.File{Name: name, Data: must(os.ReadFile(name))})
	}
	return must(manifest.Parse(files...))
}

func examples(t *testing.T, dir string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for _, name := range must(filepath.Glob(filepath.Join(dir, "examples", "*"))) {
		decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(must(os.ReadFile(name))), 4096)
		for {
			obj := &unstructured.Unstructured{}
			if err := decoder.Decode(obj); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			objects = append(objects, obj)
		}
	}
	return objects
}

func versionOf(c *crd, match func(crdVersion) bool) *judge.Version {
	return must(judge.New(c, &c.Spec.Versions[slices.IndexFunc(c.Spec.Versions, match)]))
}

// checkStored reads stored objects as a server would show them, and checks them.
func checkStored(old *crd, next *manifest.CRD, stored []*unstructured.Unstructured) []v1alpha1.Finding {
	c := compat.Compare(old, next)
	k := c.NewCheck()
	for _, name := range c.VersionsToRead() {
		through := versionOf(old, func(v crdVersion) bool { return v.Name == name })
		for _, obj := range stored {
			k.Add(&unstructured.Unstructured{Object: through.View(obj.Object)})
		}
	}
	for _, obj := range stored {
		k.AddMetadata(&metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName()})
	}
	return k.Findings()
}

// store returns the objects of a CRD, pruned and defaulted by their own version
// and then by the storage version.
func store(c *crd, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	var stored []*unstructured.Unstructured
	storage := versionOf(c, func(v crdVersion) bool { return v.Storage })
	for _, obj := range objects {
		for _, v := range c.Spec.Versions {
			if obj.GetKind() == c.Spec.Names.Kind && obj.GetAPIVersion() == c.Spec.Group+"/"+v.Name {
				written := must(judge.New(c, &v)).Decode(obj.Object).Content
				stored = append(stored, &unstructured.Unstructured{Object: storage.Decode(written).Content})
			}
		}
	}
	return stored
}

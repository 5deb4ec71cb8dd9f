package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func release(t *testing.T, folder string) *manifest.Bundle {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var files []manifest.File
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, manifest.File{Name: path, Data: data})
	}
	bundle, err := manifest.Parse(files...)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

// A stage that a server refused, or that never came to rest, would block a release
// that harms nothing.
func TestEveryStageBetweenRealReleasesIsAValidCRD(t *testing.T) {
	for _, pair := range [][3]string{
		{"flux-source-controller", "v0.36.1", "v1.8.5"},
		{"flux-source-controller", "v1.0.0", "v1.6.2"},
		{"flux-source-controller", "v1.8.5", "v1.0.0"},
		{"gateway-api", "v0.6.2", "v1.0.0"},
		{"gateway-api", "v1.0.0", "v1.6.1"},
		{"gateway-api", "v1.0.0-experimental", "v1.2.1-experimental"},
		{"gateway-api", "v1.2.1-experimental", "v1.2.1"},
		{"karpenter", "v0.37.0", "v1.1.5"},
		{"karpenter", "v0.37.7", "v1.0.9"},
		{"kueue", "v0.14.0", "v0.16.0"},
		{"prometheus-operator", "v0.70.0", "v0.93.0"},
		{"prometheus-operator", "v0.93.0", "v0.79.2"},
		{"cert-manager", "v1.21.1", "v1.19.6"},
	} {
		t.Run(strings.Join(pair[:], " "), func(t *testing.T) {
			from, to := release(t, harness.Corpus(t, pair[0]+"/"+pair[1])), release(t, harness.Corpus(t, pair[0]+"/"+pair[2]))
			for _, desired := range to.CRDs() {
				old := from.Get(desired.Name())
				if old == nil || old.Digest() == desired.Digest() {
					continue
				}
				steps := Itinerary(observe(old, StorageVersion(&old.Object().Spec), desired))
				if len(steps) == 0 {
					t.Errorf("%s: no steps", desired.Name())
					continue
				}
				if last, ok := steps[len(steps)-1].(Write); !ok || last.Stage != Contract {
					t.Errorf("%s does not arrive: %v", desired.Name(), steps)
				}
				seen := map[Stage]bool{Contract: true}
				for _, step := range steps[:len(steps)-1] {
					write, ok := step.(Write)
					if !ok {
						continue
					}
					if seen[write.Stage] {
						t.Errorf("%s is written twice for %s: %v", desired.Name(), write.Stage, steps)
					}
					seen[write.Stage] = true
					wantValid(t, write)
				}
			}
		})
	}
}

func wantValid(t *testing.T, write Write) {
	t.Helper()
	bundle, err := manifest.New(write.crd)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range compat.Validate(bundle.CRDs()[0]) {
		if f.Severity == v1alpha1.SeverityBlocker {
			t.Errorf("%s at %s: %s", write.crd.Name, write.Stage, f.Message)
		}
	}
	if reason := TooLarge(write.crd); reason != "" {
		t.Errorf("%s at %s: %s", write.crd.Name, write.Stage, reason)
	}
}

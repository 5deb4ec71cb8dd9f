// Package upgrade has the last release do some work, and this checkout's binary
// take it over. The tests judge what becomes of the clusters, and not by which
// steps or in which words.
package upgrade

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type definition = *apiextensionsv1.CustomResourceDefinition

// A check returns nil once something holds.
type check = func() error

// Fields that some releases of a CRD have.
var withColour, withShape = harness.WithField("colour", "string"), harness.WithField("shape", "string")

func run(t *testing.T, binary string, exitCode int, args ...string) harness.Result {
	t.Helper()
	result := harness.Command{Binary: binary, Args: args}.Run(t)
	if result.ExitCode != exitCode {
		t.Fatalf("%s %s: want exit status %d, got %v", binary, strings.Join(args, " "), exitCode, result)
	}
	return result
}

func eventually(t *testing.T, checks ...check) {
	t.Helper()
	harness.Eventually(t, func() error {
		var errs []error
		for _, check := range checks {
			errs = append(errs, check())
		}
		return errors.Join(errs...)
	})
}

// has holds while the server's CRD has the versions and fields of want, and
// stores no other version.
func has(t *testing.T, server *harness.Server, want definition) check {
	return func() error {
		live := &apiextensionsv1.CustomResourceDefinition{}
		if err := server.Client.Get(t.Context(), client.ObjectKeyFromObject(want), live); err != nil {
			return err
		}
		if outline(live) != outline(want) || len(live.Status.StoredVersions) != 1 {
			return fmt.Errorf("%s: want %s, have %s with %v stored", want.Name, outline(want), outline(live), live.Status.StoredVersions)
		}
		return nil
	}
}

func outline(crd definition) string {
	var versions []string
	for _, v := range crd.Spec.Versions {
		fields := slices.Sorted(maps.Keys(v.Schema.OpenAPIV3Schema.Properties["spec"].Properties))
		versions = append(versions, fmt.Sprintf("%s %v served=%t storage=%t", v.Name, fields, v.Served, v.Storage))
	}
	return strings.Join(versions, "; ")
}

// wantUnwritten fails the test if anyone has tried to write one of the CRDs since then.
func wantUnwritten(t *testing.T, server *harness.Server, since time.Time, crds ...definition) {
	t.Helper()
	for _, crd := range crds {
		filter := harness.Filter{Verbs: harness.Writes, Resource: "customresourcedefinitions", Name: crd.Name, DryRun: new(false), Since: since}
		if writes := server.Requests(t, filter); len(writes) > 0 {
			t.Errorf("%s was in sync, and was written: %v", crd.Name, writes)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

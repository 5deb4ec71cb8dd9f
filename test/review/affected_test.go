package review_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestAffectedListsEveryObjectThatAFindingCounts(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 1), harness.Group(t)
	coloured := harness.WithField("colour", "string")
	live := harness.CRD(group, "Widget", coloured, harness.WithVersions("v1", "v1beta1"))
	for _, version := range live.Spec.Versions {
		version.Schema.OpenAPIV3Schema.Properties["status"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	}
	config := harness.TempFile(t, "kubeconfig", harness.Kubeconfig(map[string]harness.Access{
		"eu": server.Access, "dead": harness.Dead(t), "blind": server.NewUser(t, harness.Rule("apiextensions.k8s.io", "*", "*")).Access,
	}))
	run(t, 0, "apply", "--kubeconfig", config, "--context=eu", "-f", file(t, string(harness.YAML(live))))

	// More than a page of them. Helm has written some through v1beta1.
	const count = 270
	for i := range count {
		spec, version, manager := map[string]any{"size": int64(i)}, "v1", "test"
		object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
		if i%2 == 0 {
			spec["colour"] = "ultramarine"
		} else if i%5 == 0 {
			spec["colour"] = "5"
		}
		if i%7 == 0 {
			object.Object["status"] = "ready"
		}
		if i%3 == 0 {
			version = "v1beta1"
		}
		if i%9 == 0 {
			manager = "helm"
			object.SetLabels(map[string]string{"app.kubernetes.io/managed-by": "Helm"})
			object.SetAnnotations(map[string]string{"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "default"})
		}
		object.SetAPIVersion(group + "/" + version)
		object.SetKind("Widget")
		object.SetNamespace("default")
		object.SetName(fmt.Sprintf("w%03d", i))
		must(t, server.Client.Create(t.Context(), object, client.FieldOwner(manager)))
	}

	changed := func(change func(*apiextensionsv1.CustomResourceDefinitionVersion)) string {
		crd := live.DeepCopy()
		for i := range crd.Spec.Versions {
			change(&crd.Spec.Versions[i])
		}
		return string(harness.YAML(crd))
	}
	field := func(gone, name string, schema apiextensionsv1.JSONSchemaProps) string {
		return changed(func(v *apiextensionsv1.CustomResourceDefinitionVersion) {
			fields := v.Schema.OpenAPIV3Schema.Properties["spec"].Properties
			delete(fields, gone)
			fields[name] = schema
		})
	}
	rule := func(rule string) string {
		return fmt.Sprintf("\n---\n{apiVersion: crdfleet.io/v1alpha1, kind: Conversion, metadata: {name: %s}, spec: {rules: [%s]}}", live.Name, rule)
	}
	retired := live.DeepCopy()
	retired.Spec.Versions = slices.DeleteFunc(retired.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
	dropped := field("colour", "paint", apiextensionsv1.JSONSchemaProps{Type: "string"})
	hasColour := func(i int) bool { return i%2 == 0 || i%5 == 0 }

	for _, test := range []struct {
		name, release string
		exit          int
		rule          v1alpha1.Rule
		path          string
		want          func(i int) bool
	}{
		{"a loss", dropped, 2, v1alpha1.RuleDataLoss, ".spec.colour", hasColour},
		{"invalid", field("", "size", apiextensionsv1.JSONSchemaProps{Type: "integer", Maximum: new(259.0)}), 2, v1alpha1.RuleInvalidObjects, ".spec.size", func(i int) bool { return i > 259 }},
		{"a few", field("", "size", apiextensionsv1.JSONSchemaProps{Type: "integer", Maximum: new(267.0)}), 2, v1alpha1.RuleInvalidObjects, ".spec.size", func(i int) bool { return i > 267 }},
		{"a version", string(harness.YAML(retired)), 0, v1alpha1.RuleVersionRemoved, "", func(i int) bool { return i%3 == 0 }},
		{"Helm", string(harness.YAML(retired)), 0, v1alpha1.RuleVersionRemoved, `.metadata.annotations["meta.helm.sh/release-name"]`, func(i int) bool { return i%9 == 0 }},
		{"a status", changed(func(v *apiextensionsv1.CustomResourceDefinitionVersion) {
			v.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
		}), 2, v1alpha1.RuleSubresourceAdded, "", func(i int) bool { return i%7 == 0 }},
		{"a conversion", dropped + rule("{from: .spec.colour, to: .spec.paint}"), 0, v1alpha1.RuleConversion, "", hasColour},
		{"a failing rule", field("colour", "paint", apiextensionsv1.JSONSchemaProps{Type: "integer"}) + rule("{from: .spec.colour, to: .spec.paint, value: int(self)}"),
			2, v1alpha1.RuleConversionFailed, ".spec.colour", func(i int) bool { return i%2 == 0 }},
	} {
		t.Run(test.name, func(t *testing.T) {
			flags := []string{"--kubeconfig", config, "--context=eu", "-f", file(t, test.release)}
			finding := runJSON(t, test.exit, append([]string{"plan"}, flags...)...).finding(t, test.rule, test.path)
			var want []string
			for i := range count {
				if test.want(i) {
					want = append(want, fmt.Sprintf("eu default/w%03d\n", i))
				}
			}
			result := run(t, 0, append([]string{"affected", finding.ID}, flags...)...)
			if diff := cmp.Diff(want, slices.Collect(strings.Lines(result.Stdout))); diff != "" || finding.Objects != int64(len(want)) || result.Stderr != "" {
				t.Errorf("the finding counts %d; %s (-want +got):\n%s", finding.Objects, result.Stderr, diff)
			}
		})
	}

	flags := []string{"--kubeconfig", config, "--context=eu", "-f", file(t, dropped)}
	plan := runJSON(t, 2, append([]string{"plan"}, flags...)...)
	loss := plan.finding(t, v1alpha1.RuleDataLoss, ".spec.colour")
	affected := func(wantExit int, id string, more ...string) harness.Result {
		return run(t, wantExit, slices.Concat([]string{"affected", id}, flags, more)...)
	}
	wantText(t, affected(1, loss.ID, "--context=blind").Stderr, "blind: not all objects were judged")
	wantText(t, affected(1, "a123456789").Stderr, "a123456789 matches no finding on 1 cluster")
	wantText(t, affected(1, "DataLoss").Stderr, "is not a finding's ID")
	wantText(t, affected(0, plan.finding(t, v1alpha1.RuleSchemaChange, ".spec.colour").ID).Stderr, "counts no objects")

	// Every line arrives while a cluster that never answers is still being waited for.
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), harness.Binary(t), append([]string{"affected", loss.ID, "--context=dead"}, flags...)...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	for i := range loss.Objects {
		if !lines.Scan() {
			t.Fatalf("got %d lines of %d", i, loss.Objects)
		}
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("want exit status 1, got %v", err)
	}
	wantText(t, stderr.String(), "error: dead: ", "interrupt")

	apply := append([]string{"apply", "--save=false", "--migration-settle=0s"}, flags...)
	for _, f := range plan.Clusters[0].CRDs[0].Findings {
		apply = append(apply, "--waive", f.ID)
	}
	run(t, 0, apply...)
	wantText(t, affected(1, loss.ID).Stderr, "eu: the waived change has been made")
}

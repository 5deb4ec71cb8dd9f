package cli_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

var listAndGetCRDs = harness.Rule(apiextensionsv1.GroupName, "customresourcedefinitions", "list", "get")

type inventoryOutput struct {
	Clusters []struct{ Name, Error string }
	CRDs     []struct {
		Name        string
		MissingFrom []string
		Variants    []struct {
			ServedVersions []string
			StorageVersion string
			Clusters       []struct {
				Name, Release, Owner             string
				StoredVersions, LeftoverVersions []string
			}
		}
	}
}

// wantInventory compares a line for each variant, and for each CRD that is missing somewhere.
func wantInventory(t *testing.T, result harness.Result, want ...string) inventoryOutput {
	t.Helper()
	output := decode[inventoryOutput](t, result.Stdout)
	var got []string
	for _, crd := range output.CRDs {
		plural, _, _ := strings.Cut(crd.Name, ".")
		for _, variant := range crd.Variants {
			got = append(got, fmt.Sprintf("%s %v", plural, variant))
		}
		if len(crd.MissingFrom) > 0 {
			got = append(got, fmt.Sprintf("%s missing %v", plural, crd.MissingFrom))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s\n%v", diff, result)
	}
	return output
}

func TestInventoryGroupsClustersByContentWithOnlyListAndGet(t *testing.T) {
	t.Parallel()
	eu, us, group := harness.Shared(t, 0), harness.Shared(t, 1), harness.Group(t)

	// The Widgets differ in all but their meaning.
	widget := func(labels, annotations map[string]string) *apiextensionsv1.CustomResourceDefinition {
		crd := harness.CRD(group, "Widget")
		crd.Labels, crd.Annotations = labels, annotations
		authority, _ := harness.Certificate(t, time.Now().Add(time.Hour))
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"},
				ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new("https://127.0.0.1:1/never-called"), CABundle: authority},
			},
		}
		return crd
	}
	eu.CreateCRD(t, widget(map[string]string{v1alpha1.LabelSet: "toys"}, map[string]string{"controller-gen.kubebuilder.io/version": "v0.9", "toys.example.com/version": "1.4"}))
	us.CreateCRD(t, widget(map[string]string{"app.kubernetes.io/version": "1.5"}, map[string]string{"meta.helm.sh/release-name": "toys"}))

	eu.CreateCRD(t, harness.CRD(group, "Gadget"))
	gadget := us.CreateCRD(t, harness.CRD(group, "Gadget"))
	gadget.Spec.Versions = harness.CRD(group, "Gadget", harness.WithVersions("v2", "v1")).Spec.Versions
	check(t, us.Client.Update(t.Context(), gadget))
	eu.CreateCRD(t, harness.CRD(group, "Sprocket"))

	reader := eu.NewUser(t, listAndGetCRDs)
	config := kubeconfig(t, map[string]harness.Access{"eu": reader.Access, "us": us.NewUser(t, listAndGetCRDs).Access})
	args := []string{"inventory", "*." + group, "--kubeconfig", config, "--all-contexts"}
	wantInventory(t, run(t, 0, append(args, "-o", "json")...),
		"gadgets {[v1] v1 [{eu   [v1] []}]}",
		"gadgets {[v2 v1] v2 [{us   [v1 v2] [v1]}]}",
		"sprockets {[v1] v1 [{eu   [v1] []}]}",
		"sprockets missing [us]",
		"widgets {[v1] v1 [{eu 1.4 set toys [v1] []} {us 1.5 Helm release toys [v1] []}]}")
	check(t, contains(squeeze(run(t, 0, args...).Stdout), "- v2,v1 v2 v1 - us\n", " missing us\n", "1.4 v1 v1 - set toys eu\n", "3 CRDs on 2 clusters"))

	for _, request := range eu.Requests(t, harness.Filter{User: reader.Name}) {
		if request.Code != http.StatusOK || request.Verb != "list" && !strings.HasSuffix(request.Name, group) {
			t.Errorf("want only lists, and gets of the matching CRDs, got %v", request)
		}
	}
	check(t, contains(run(t, 0, append(args, "nothing."+group)...).Stderr, `"nothing.`+group+`" matches no CRD`))
	check(t, contains(run(t, 1, append(args, "[")...).Stderr, `"[" can match no CRD`))
}

func TestInventoryNeverTakesAnUnreadClusterForOneThatLacksACRD(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	server.CreateCRD(t, harness.CRD(group, "Widget"))
	server.CreateCRD(t, harness.CRD(group, "Gadget"))
	halfway := harness.NewProxy(t, server.Access)
	halfway.Intercept(harness.Fail(harness.On(http.MethodGet, "widgets."+group), http.StatusInternalServerError))
	contexts := map[string]harness.Access{"live": server.Access, "halfway": halfway.Access, "forbidden": server.NewUser(t).Access}
	// Were each given a turn with the memory, these would outlast the timeout.
	dead := harness.Dead(t)
	for i := range 300 {
		contexts[fmt.Sprint("dead-", i)] = dead
	}

	result := run(t, 1, "inventory", "*."+group, "--kubeconfig", kubeconfig(t, contexts), "--all-contexts", "--timeout=8s", "-o", "json")
	output := wantInventory(t, result, "gadgets {[v1] v1 [{live   [v1] []}]}", "widgets {[v1] v1 [{live   [v1] []}]}")
	reasons := map[string]string{}
	for _, cluster := range output.Clusters {
		reasons[cluster.Name] = cluster.Error
	}
	check(t, contains(reasons["dead-7"], "--timeout"))
	check(t, contains(reasons["halfway"], "reading widgets."+group))
	check(t, contains(reasons["forbidden"], "permission to list customresourcedefinitions"))
	check(t, contains(result.Stderr, "could not read dead-0", "297 more"))
}

func TestInventoryCountsObjectsIntoCSVWithoutFormulas(t *testing.T) {
	t.Parallel()
	server, group := harness.Shared(t, 0), harness.Group(t)
	crd := harness.CRD(group, "Widget")
	crd.Annotations = map[string]string{"app.kubernetes.io/version": "=1+1", "crdfleet.io/origin": "a,\"b\"\n@c"}
	server.CreateCRD(t, crd)
	for _, name := range []string{"a", "b", "c"} {
		server.CreateObject(t, crd, name, "{size: 1}")
	}
	config := kubeconfig(t, map[string]harness.Access{
		"+admin": server.Access, "reader": server.NewUser(t, listAndGetCRDs).Access, "stranger": server.WithToken("wrong"),
	})
	args := []string{"inventory", crd.Name, "--kubeconfig", config, "--all-contexts", "--objects"}

	rows, err := csv.NewReader(strings.NewReader(run(t, 1, append(args, "-o", "csv")...).Stdout)).ReadAll()
	check(t, err)
	digest, refusal := rows[1][3], "counting objects: the permission to list "+crd.Name+" in all namespaces is missing"
	want := [][]string{
		{"crd", "cluster", "state", "digest", "served", "storage", "stored", "leftover", "release", "origin", "owner", "objects", "error", "invalid", "deletableBy", "waived"},
		{crd.Name, "'+admin", "present", digest, "v1", "v1", "v1", "", "'=1+1", `a,"b"\n@c`, "", "3", "", "0", "", ""},
		{crd.Name, "reader", "present", digest, "v1", "v1", "v1", "", "'=1+1", `a,"b"\n@c`, "", "", refusal, "", "", ""},
		{"", "stranger", "unknown", "", "", "", "", "", "", "", "", "", "listing CRDs: the server answers 401 Unauthorized", "", "", ""},
	}
	if diff := cmp.Diff(want, rows); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	check(t, contains(squeeze(run(t, 1, args...).Stdout), "3+? 0+? +admin, reader\n", "not read: stranger", "not counted: reader", refusal))
}

func TestInventoryReadsTheHubsMembers(t *testing.T) {
	t.Parallel()
	hub, member, name := hubServer(t), harness.Shared(t, 1), harness.Name(t)
	crd := member.CreateCRD(t, harness.CRD(harness.Group(t), "Widget"))
	check(t, hub.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	check(t, hub.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name},
		Data:       map[string][]byte{"kubeconfig": member.NewUser(t, listAndGetCRDs).Kubeconfig()},
	}))
	check(t, hub.Client.Create(t.Context(), &v1alpha1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{name: "yes"}},
		Spec:       v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Name: name}},
	}))

	args := []string{"inventory", crd.Name, "--kubeconfig", hub.KubeconfigFile, "--selector", name, "-n", name, "-o", "json"}
	wantInventory(t, run(t, 0, args...), "widgets {[v1] v1 [{"+name+"   [v1] []}]}")
	check(t, contains(run(t, 1, slices.Concat(args, []string{"--all-contexts"})...).Stderr, "a single --context"))
}

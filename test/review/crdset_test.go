package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

func setText(name, spec string) string {
	return fmt.Sprintf("apiVersion: crdfleet.io/v1alpha1\nkind: CRDSet\nmetadata: {name: %s}\nspec:\n%s", name, spec)
}

// widgets serves a repository whose tag v1 has the fields colour and shape, and v2 has paint in their place.
func widgets(t *testing.T, group string) (url string, v2 []byte) {
	t.Helper()
	repository, err := gitserver.New(gitserver.Options{})
	must(t, err)
	t.Cleanup(repository.Close)
	v2 = harness.YAML(harness.CRD(group, "Widget", harness.WithField("paint", "string")), harness.CRD(group, "Gadget"))
	for tag, crds := range map[string][]byte{
		"v1": harness.YAML(harness.CRD(group, "Widget", harness.WithField("colour", "string"), harness.WithField("shape", "string")), harness.CRD(group, "Gadget")), "v2": v2,
	} {
		commit, err := repository.Commit(tag, map[string][]byte{"crds/all.yaml": crds})
		must(t, err)
		must(t, repository.Tag(tag, commit))
	}
	return repository.URL, v2
}

const (
	patches = `  patches:
    - {crd: 'widgets.*', patch: [{op: add, path: /metadata/labels/team, value: data}]}
    - crd: widgets.*
      clusterSelector: {matchLabels: {region: eu}}
      patch: [{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/vat, value: {type: string}}]
`
	rules = "  conversions: [{crd: widgets.%s, rules: [{from: .spec.colour, to: .spec.paint}]}]\n"
)

func TestAFileGivesTheDigestAndFindingsOfTheHub(t *testing.T) {
	t.Parallel()
	const namespace = "crdfleet-system"
	hub, member, group, name := harness.Shared(t, 0), harness.Shared(t, 1), harness.Group(t), harness.Name(t)
	run(t, 0, "install", "--crds-only", "--kubeconfig", hub.KubeconfigFile)
	must(t, client.IgnoreAlreadyExists(hub.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
	for cluster, access := range map[string]harness.Access{"eu": member.Access, "unselected": harness.Dead(t)} {
		must(t, hub.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cluster}, Data: map[string][]byte{"kubeconfig": access.Kubeconfig()}}))
		must(t, hub.Client.Create(t.Context(), &v1alpha1.ManagedCluster{
			ObjectMeta: metav1.ObjectMeta{Name: cluster, Labels: map[string]string{"region": cluster}},
			Spec:       v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Name: cluster}},
		}))
	}
	harness.NewHub(t, hub.Access, "--namespace", namespace)
	onHub := func(args ...string) []string { return append(args, "--kubeconfig", hub.KubeconfigFile) }
	commit := func(path string, want v1alpha1.State) (entry *v1alpha1.SetStatus) {
		if result := harness.Shell(t, map[string]harness.Access{"hub": hub.Access}, "kubectl --context hub apply -f "+path); result.ExitCode != 0 {
			t.Fatal(result)
		}
		harness.Eventually(t, func() error {
			var cluster v1alpha1.ManagedCluster
			must(t, hub.Client.Get(t.Context(), client.ObjectKey{Name: "eu"}, &cluster))
			if entry = cluster.Status.Set(name); entry == nil || entry.State != want {
				return fmt.Errorf("want %s, have %+v", want, entry)
			}
			return nil
		})
		return entry
	}

	url, v2 := widgets(t, group)
	spec := "  clusterSelector: {matchLabels: {region: eu}}\n  source: {git: {url: '%s', ref: %s, path: crds}, exclude: ['gadgets.*']}\n" + patches
	old, next := file(t, setText(name, fmt.Sprintf(spec, url, "v1"))), setText(name, fmt.Sprintf(spec+rules, url, "v2", group))
	first := commit(old, v1alpha1.StateSynced)
	if plan := runJSON(t, 0, onHub("plan", "--crdset", old)...); plan.Digest != first.Revision || len(plan.Clusters) != 1 || plan.Clusters[0].State != "Synced" {
		t.Errorf("want eu alone, and Synced at %s; got %+v", first.Revision, plan)
	}
	for i := range 7 {
		member.CreateObject(t, member.GetCRD(t, "widgets."+group), fmt.Sprint("w", i), "{colour: red, shape: round, vat: low}")
	}

	plan := runJSON(t, 2, onHub("plan", "--crdset", file(t, next))...)
	loss := plan.finding(t, v1alpha1.RuleDataLoss, ".spec.shape")
	blocked := commit(file(t, next), v1alpha1.StateBlocked)
	if diff := cmp.Diff(blocked.Attention[0].Findings[0], loss); diff != "" {
		t.Errorf("(-hub +plan):\n%s", diff)
	}
	stored := file(t, string(v2))
	must(t, hub.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "crds"}, Data: map[string]string{"all.yaml": string(v2)}}))
	ofConfigMap := strings.Replace(next, fmt.Sprintf("git: {url: '%s', ref: v2, path: crds}", url), "configMap: {name: crds}", 1)
	for how, got := range map[string]output{
		"plan":            plan,
		"check":           runJSON(t, 0, "check", "--crdset", file(t, next), "--against-crdset", old),
		"a stand-in":      runJSON(t, 0, "check", "--crdset", file(t, ofConfigMap), "--source", stored),
		"a ConfigMap":     runJSON(t, 2, onHub("plan", "--crdset", file(t, ofConfigMap))...),
		"-f for that set": runJSON(t, 2, onHub("plan", "-f", stored, "--set", name, "--selector", "region=eu")...),
	} {
		if got.Digest != blocked.Revision {
			t.Errorf("%s gives %s, and the hub %s", how, got.Digest, blocked.Revision)
		}
	}
	if lines := run(t, 0, onHub("affected", loss.ID, "--from-set", name)...).Stdout; strings.Count(lines, "eu default/w") != 7 {
		t.Errorf("got %q, want 7 objects", lines)
	}

	runJSON(t, 0, onHub("plan", "--crdset", file(t, next+"  waivers: [{id: "+loss.ID+"}]\n"))...).finding(t, v1alpha1.RuleConversion, "")
	if pinned := runJSON(t, 0, onHub("plan", "--crdset", file(t, next+"  pinnedRevision: "+first.Revision+"\n"))...); pinned.Digest != first.Revision {
		t.Errorf("a pinned set is planned at %s", pinned.Digest)
	}
	wantText(t, run(t, 1, onHub("plan", "--crdset", old, "--selector", "region=unselected")...).Stderr, "no cluster of the hub matches")
	wantText(t, run(t, 1, onHub("apply", "--crdset", old)...).Stderr, "this context is a hub")
}

func TestApplyTakesASetWithNoHub(t *testing.T) {
	t.Parallel()
	member, group, name := harness.Shared(t, 1), harness.Group(t), harness.Name(t)
	url, v2 := widgets(t, group)
	spec := "  clusterSelector: {}\n  source: {git: {url: '%s', ref: %s, secretRef: {name: the-hubs}}}\n" + patches
	old := setText(name, fmt.Sprintf(spec, url, "v1"))
	apply := func(text string, more ...string) []string {
		return slices.Concat([]string{"apply", "--kubeconfig", member.KubeconfigFile, "--migration-settle=0s", "--crdset", file(t, text)}, more)
	}
	wantText(t, run(t, 1, apply(old)...).Stderr, "set.yaml:7: ", "--cluster-labels")
	wantText(t, run(t, 1, apply(old+"  mode: Observe\n")...).Stderr, "set.yaml:12: ", "only observes")
	wantText(t, run(t, 1, apply(old+"  suspend: yes\n")...).Stderr, "is suspended")
	wantText(t, run(t, 1, apply(old+"  pinnedRevision: sha256:"+strings.Repeat("0", 64))...).Stderr, "is pinned")
	signed := strings.Replace(old, "source: {", "source: {verify: {secretRef: {name: signers}}, ", 1)
	wantText(t, run(t, 1, apply(signed, "--cluster-labels=region=eu")...).Stderr, "set.yaml:6: ", "only a hub verifies", "--source")
	if stored := member.EtcdGroup(t, group); len(stored) > 0 {
		t.Fatalf("a refused set stored %v", stored)
	}

	run(t, 0, apply(old, "--cluster-labels=region=eu")...)
	crd := member.GetCRD(t, "widgets."+group)
	if crd.Labels[v1alpha1.LabelSet] != name || crd.Labels["team"] != "data" {
		t.Errorf("got the labels %v", crd.Labels)
	}
	object := member.CreateObject(t, crd, "a", "{colour: red, vat: low}")
	runJSON(t, 2, apply(old, "--cluster-labels=")...).finding(t, v1alpha1.RuleDataLoss, ".spec.vat")

	next := setText(name, fmt.Sprintf(spec+rules, url, "v2", group))
	wantSpec := func(want map[string]any) {
		t.Helper()
		must(t, member.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		if diff := cmp.Diff(want, object.Object["spec"]); diff != "" {
			t.Error(diff)
		}
	}
	wantText(t, run(t, 0, apply(next, "--cluster-labels=region=eu")...).Stderr, "apply again with --cutover")
	wantSpec(map[string]any{"colour": "red", "paint": "red", "vat": "low"})
	run(t, 0, apply(next, "--cluster-labels=region=eu", "--cutover")...)
	wantSpec(map[string]any{"paint": "red", "vat": "low"})
	signed = strings.Replace(next, "source: {", "source: {verify: {secretRef: {name: signers}}, ", 1)
	run(t, 0, apply(signed, "--cluster-labels=region=eu", "--source", file(t, string(v2)))...)
}

func TestCheckComparesTwoSets(t *testing.T) {
	t.Parallel()
	url, v2 := widgets(t, "example.com")
	spec := "  source: {git: {url: '%s', ref: %s}}\n" + patches
	old := file(t, setText("data", fmt.Sprintf(spec, url, "v1")+"  clusterSelector: {matchLabels: {env: dev}}\n  waivers: [{id: a000000000}]\n"))
	text := setText("data", fmt.Sprintf(spec, url, "v2")+"  clusterSelector: {}\n  policy: {upgrade: Strict, adoption: IfUnowned}\n  waivers: [{id: b111111111, reason: unused}]\n")
	next := file(t, text+"---\n"+setText("other", "  {clusterSelector: {}, source: {configMap: {name: crds}}}\n"))

	want := []string{
		"clusterSelector changes from env=dev to every cluster", "policy.upgrade changes from Safe to Strict",
		"waiver b111111111 is added: unused", "waiver a000000000 is removed",
	}
	args := []string{"check", "--crdset", next, "--against-crdset", old, "--set", "data"}
	if diff := cmp.Diff(want, runJSON(t, 2, args...).SetChanges); diff != "" {
		t.Error(diff)
	}
	wantText(t, run(t, 2, args...).Stdout, want...)
	wantText(t, run(t, 2, append(args, "-o", "markdown")...).Stdout, want[2])
	wantText(t, run(t, 1, "check", "--crdset", next).Stderr, "choose one with --set")
	wantText(t, run(t, 1, "check", "--crdset", "-", "--against-crdset", "-").Stderr, "cannot both read stdin")

	copied := file(t, string(v2))
	wantText(t, run(t, 0, append(args, "--source", copied, "--upgrade=Safe")...).Stdout, "crdfleet plan", "--source "+copied)

	// The earlier release gets the same member's patches, or they would show as changes.
	for _, crd := range runJSON(t, 0, "check", "--crdset", file(t, text), "--against", file(t, string(v2)), "--cluster-labels", "region=eu").CRDs {
		if crd.Action != "none" {
			t.Errorf("got %+v, want no change", crd)
		}
	}
}

func TestACommandSaysThatItDoesNotVerify(t *testing.T) {
	t.Parallel()
	url, _ := widgets(t, harness.Group(t))
	set := file(t, setText("signed", fmt.Sprintf("  clusterSelector: {}\n  source: {git: {url: '%s', ref: v1}, verify: {secretRef: {name: signers}}}\n", url)))
	wantText(t, run(t, 0, "check", "--crdset", set).Stderr, "signatures were not verified", "Secret signers")
}

package conversion_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// realUpgrade is a pair of published releases. The rules for it are in manifests/examples,
// and testdata has objects that set each field which they name, before and after.
type realUpgrade struct {
	project, from, to string
	// saved has, for an object's name, text from the values that have no new place.
	saved map[string][]string
	// edits are pairs of a converted value and another, which its owner changes it to.
	edits []string
}

var realUpgrades = []realUpgrade{
	{
		"karpenter", "v0.37.0", "v1.1.5",
		map[string][]string{"full": {"117", "10.0.0.10"}, "claim": {"117"}},
		[]string{"168h", "24h", "WhenEmptyOrUnderutilized", "WhenEmpty", ": 0s", ": 5m", "Never", "1h"},
	},
	{
		"flux-source-controller", "v0.36.1", "v1.8.5",
		map[string][]string{"both": {"blue"}, "app": {"blue", "libgit2"}, "charts": {"blue"}},
		[]string{"base.yaml", "other.yaml"},
	},
	{
		"gateway-api", "v1.0.0-experimental", "v1.2.1-experimental",
		map[string][]string{"own-ca": {"namespace"}},
		[]string{"web", "api"},
	},
	{
		"kueue", "v0.14.0", "v0.16.0",
		map[string][]string{"budget": {"117"}},
		[]string{"research", "sales", "capacity", "quota", "MayStopSearch", "TryNextFlavor", "worker-access", "other", "urgent", "routine"},
	},
}

func TestRealUpgradesFinishWithTheExampleRulesAndCanBeUndone(t *testing.T) {
	t.Parallel()
	for _, upgrade := range realUpgrades {
		t.Run(upgrade.project, func(t *testing.T) {
			earlier, later := harness.Corpus(t, upgrade.project+"/"+upgrade.from), harness.Corpus(t, upgrade.project+"/"+upgrade.to)
			// Large CRDs keep a server busy, so the projects take turns.
			t.Run("on", func(t *testing.T) {
				onBothServers(t, func(t *testing.T, server *harness.Server) {
					(&rehearsal{T: t, realUpgrade: upgrade, server: server, earlier: earlier, later: later}).run()
				})
			})
		})
	}
}

type rehearsal struct {
	*testing.T
	realUpgrade
	server                *harness.Server
	earlier, later, rules string
}

func (r *rehearsal) run() {
	root, err := harness.Root()
	must(r.T, err)
	r.rules = filepath.Join(root, "manifests", "examples", "conversions", r.project+".yaml")
	r.finish("-f", r.earlier)
	own := r.read("testdata/" + r.project + ".yaml")
	// Twins are there to be edited, which an object that is to be undone must not be.
	twins, manifests := strings.ReplaceAll(own, "metadata: {name: ", "metadata: {name: twin-"), own+r.examples()
	var first []*unstructured.Unstructured
	for _, manifest := range r.decode(manifests) {
		first = append(first, r.create(manifest))
	}
	for _, twin := range r.decode(twins) {
		r.create(twin)
	}

	run(r.T, blocked, r.applying("-f", r.later)...).finding(r.T, v1alpha1.RuleDataLoss)
	r.finish("-f", r.later, "-f", r.rules)

	if diff := cmp.Diff(r.read("testdata/"+r.project+".converted.yaml"), r.convert(own)); diff != "" {
		r.Fatalf("convert (-want +got):\n%s", diff)
	}
	for _, manifest := range r.decode(r.convert(manifests)) {
		live := r.wantLive(manifest)
		r.wantValid(live)
		for _, text := range r.saved[live.GetName()] {
			if saved := live.GetAnnotations()[v1alpha1.AnnotationSaved]; !strings.Contains(saved, text) {
				r.Errorf("%s has not saved %s: %s", live.GetName(), text, saved)
			}
		}
		must(r.T, r.applyAsOwner(manifest, client.DryRunAll))
	}
	for _, edited := range r.decode(strings.NewReplacer(r.edits...).Replace(r.convert(twins))) {
		must(r.T, r.applyAsOwner(edited))
		must(r.T, r.server.Client.Delete(r.Context(), r.wantLive(edited)))
	}

	r.goBack()
	for _, was := range first {
		if diff := cmp.Diff(was.Object["spec"], r.get(was).Object["spec"]); diff != "" {
			r.Errorf("%s %s is not as it was (-want +got):\n%s", was.GetKind(), was.GetName(), diff)
		}
	}
}

func (r *rehearsal) read(name string) string {
	data, err := os.ReadFile(name)
	must(r.T, err)
	return string(data)
}

func (r *rehearsal) decode(text string) (all []*unstructured.Unstructured) {
	r.Helper()
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return all
		} else if must(r.T, err); len(raw) > 0 && string(raw) != "null" {
			all = append(all, &unstructured.Unstructured{})
			must(r.T, all[len(all)-1].UnmarshalJSON(raw))
		}
	}
}

// examples returns the earlier release's own, which share names and namespaces freely.
func (r *rehearsal) examples() (text string) {
	names, err := filepath.Glob(filepath.Join(r.earlier, "examples", "*"))
	must(r.T, err)
	var crds apiextensionsv1.CustomResourceDefinitionList
	must(r.T, r.server.Client.List(r.Context(), &crds, client.MatchingLabels{v1alpha1.LabelSet: r.project}))
	for i, name := range names {
		for j, example := range r.decode(r.read(name)) {
			for _, crd := range crds.Items {
				if kind := example.GroupVersionKind(); kind.Group != crd.Spec.Group || kind.Kind != crd.Spec.Names.Kind {
					continue
				}
				example.SetName(fmt.Sprintf("example-%d-%d", i, j))
				if example.SetNamespace(""); crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
					example.SetNamespace("default")
				}
				encoded, err := example.MarshalJSON()
				must(r.T, err)
				text += "---\n" + string(encoded)
			}
		}
	}
	if text == "" {
		r.Fatalf("%s has no examples", r.earlier)
	}
	return text
}

func (r *rehearsal) applying(flags ...string) []string {
	return append([]string{"apply", "--kubeconfig", r.server.KubeconfigFile, "--set", r.project, "--migration-settle=1s"}, flags...)
}

// finish gives apply longer than the harness would: Kueue's CRDs are large, and each stage writes them.
func (r *rehearsal) finish(flags ...string) {
	r.Helper()
	if out, err := exec.CommandContext(r.Context(), harness.Binary(r), r.applying(append(flags, "--timeout=5m")...)...).CombinedOutput(); err != nil {
		r.Fatalf("apply %v: %v\n%s", flags, err, out)
	}
}

// goBack applies the earlier release, and waives nothing but that it is the earlier one.
func (r *rehearsal) goBack() {
	var plan struct{ Clusters []outcome }
	flags := []string{"-f", r.earlier}
	must(r.T, json.Unmarshal([]byte(harness.Run(r, "plan", "--kubeconfig", r.server.KubeconfigFile, "--set", r.project, "-f", r.earlier, "-o", "json").Stdout), &plan))
	for _, finding := range plan.Clusters[0].findings(v1alpha1.RuleDowngrade) {
		flags = append(flags, "--waive", finding.ID)
	}
	r.finish(flags...)
}

func (r *rehearsal) convert(manifests string) string {
	r.Helper()
	result := harness.Command{Args: []string{"convert", "-f", r.later, "-f", r.rules, "-"}, Stdin: []byte(manifests)}.Run(r)
	if result.ExitCode != 0 {
		r.Fatal(result)
	}
	return result.Stdout
}

func (r *rehearsal) applyAsOwner(manifest *unstructured.Unstructured, options ...client.ApplyOption) error {
	applied := manifest.DeepCopy()
	delete(applied.Object, "status")
	if err := r.server.Client.Apply(r.Context(), client.ApplyConfigurationFromUnstructured(applied), append(options, client.FieldOwner("gitops"))...); err != nil {
		return fmt.Errorf("applying %s %s: %w", manifest.GetKind(), manifest.GetName(), err)
	}
	return nil
}

// create applies a manifest as its owner, and any status as its operator.
func (r *rehearsal) create(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	r.Helper()
	harness.Eventually(r, func() error { return r.applyAsOwner(manifest) })
	if status := manifest.Object["status"]; status != nil {
		live := r.get(manifest)
		live.Object["status"] = status
		must(r.T, r.server.Client.Status().Update(r.Context(), live, client.FieldOwner("operator")))
	}
	return r.get(manifest)
}

func (r *rehearsal) get(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	r.Helper()
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(manifest.GroupVersionKind())
	harness.Eventually(r, func() error { return r.server.Client.Get(r.Context(), client.ObjectKeyFromObject(manifest), live) })
	return live
}

// wantLive requires the object to have all that its manifest says.
func (r *rehearsal) wantLive(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	r.Helper()
	live := r.get(manifest)
	if diff := cmp.Diff(manifest.Object, narrowedTo(manifest.Object, live.Object)); diff != "" {
		r.Errorf("%s %s (-manifest +live):\n%s", live.GetKind(), live.GetName(), diff)
	}
	return live
}

// narrowedTo returns live without the keys that manifest lacks, such as defaults.
func narrowedTo(manifest, live any) any {
	switch live := live.(type) {
	case map[string]any:
		said, _ := manifest.(map[string]any)
		kept := map[string]any{}
		for key := range said {
			kept[key] = narrowedTo(said[key], live[key])
		}
		return kept
	case []any:
		said, _ := manifest.([]any)
		kept := slices.Clone(live)
		for i := range min(len(said), len(live)) {
			kept[i] = narrowedTo(said[i], live[i])
		}
		return kept
	}
	return live
}

// wantValid tries to create a copy, since an update lets through what is unchanged.
func (r *rehearsal) wantValid(live *unstructured.Unstructured) {
	r.Helper()
	fresh := live.DeepCopy()
	fresh.Object["metadata"] = map[string]any{"name": "copy", "namespace": live.GetNamespace()}
	err := r.server.Client.Create(r.Context(), fresh, client.DryRunAll, client.FieldValidation("Strict"))
	if live.Object["status"] != nil {
		err = errors.Join(err, r.server.Client.Status().Update(r.Context(), live.DeepCopy(), client.DryRunAll))
	}
	if err != nil {
		r.Errorf("%s %s is not valid: %v", live.GetKind(), live.GetName(), err)
	}
}

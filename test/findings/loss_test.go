package findings_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

var (
	withNote    = "spec: " + fields("size: "+integer+", note: "+str)
	withoutNote = "spec: " + fields("size: "+integer)
)

func TestANewlyServedVersionThatLacksAFieldBlocks(t *testing.T) {
	t.Parallel()
	v1 := version("v1", withNote)
	for name, tc := range map[string]struct {
		version string
		old     []string
	}{
		"preferred":     {"v2", []string{v1}},
		"not preferred": {"v1alpha1", []string{v1}},
		"served again":  {"v2", []string{v1, "{name: v2, served: false, schema: {openAPIV3Schema: " + fields(withoutNote) + "}}"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := install(t, newest(t), tc.old...)
			w.apply("owner", "spec: {size: 1, note: keep}")
			w.blocks([]string{v1, version(tc.version, withoutNote)}, "blocker DataLoss "+tc.version+" .spec.note 1")
			harness.Eventually(t, func() error {
				_, err := w.through(tc.version).Patch(t.Context(), "w", types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`), metav1.PatchOptions{})
				return err
			})
			w.eventuallyLeaves("v1", types.MergePatchType, label, "spec", `{"size":1}`)
		})
	}
}

func TestAVersionThatLacksAFieldPassesWhereNoHarmIsNew(t *testing.T) {
	t.Parallel()
	w := install(t, newest(t), version("v1", withNote))
	w.apply("owner", "spec: {size: 1}")
	w.passes([]string{version("v1", withNote), version("v2", withoutNote)})
	w.apply("owner", "spec: {size: 1, note: keep}")
	w.passes([]string{version("v1", withNote+fresh), version("v2", withoutNote+fresh)})
}

func TestRemovingTheWebhookFromAVersionThatLacksAFieldBlocks(t *testing.T) {
	t.Parallel()
	versions := []string{version("v1", withNote), version("v2", "spec: "+fields("size: "+integer+", remark: "+str))}
	w := install(t, newest(t), versions...)
	w.apply("owner", "spec: {size: 1, note: keep}")
	webhook := harness.NewConversionWebhook(t, func(obj *unstructured.Unstructured) {
		from, to := "note", "remark"
		if obj.GroupVersionKind().Version == "v1" {
			from, to = to, from
		}
		if spec, _ := obj.Object["spec"].(map[string]any); spec[from] != nil {
			spec[to] = spec[from]
			delete(spec, from)
		}
	})
	live := w.server.GetCRD(t, "widgets."+w.group)
	converting := live.DeepCopy()
	converting.Spec.Conversion = webhook.Conversion
	check(t, w.server.Client.Patch(t.Context(), converting, client.MergeFrom(live)))
	w.eventuallyLeaves("v2", types.MergePatchType, label, "spec", `{"remark":"keep","size":1}`)

	w.blocks(versions, "blocker DataLoss v2 .spec.note 1")
	w.eventuallyLeaves("v2", types.MergePatchType, label, "spec", `{"size":1}`)
}

func TestANewVersionThatTheFieldManagerCannotReadBlocks(t *testing.T) {
	t.Parallel()
	w := install(t, newest(t), version("v1", withoutNote))
	w.apply("owner", "spec: {size: 1}")
	w.blocks([]string{version("v1", withoutNote), version("v2", "spec: "+fields("size: "+str))}, "blocker InvalidObjects v2 .spec.size 1")
	harness.Eventually(t, func() error {
		obj, err := w.try("v2", types.MergePatchType, label)
		if err == nil && len(obj.GetManagedFields()) > 0 {
			return fmt.Errorf("a label through v2 leaves the owners %v", obj.GetManagedFields())
		}
		return err
	})
}

func TestADefaultThatAManifestSpellsOutIsAUsersValue(t *testing.T) {
	t.Parallel()
	assets, err := harness.Assets("")
	check(t, err)
	kubectl := func(w *widgets, content string, args ...string) {
		manifest, err := w.object(content).MarshalJSON()
		check(w.t, err)
		args = append(args, "--kubeconfig", w.kubeconfig, "--cache-dir", w.t.TempDir(), "--validate=false", "-f", harness.TempFile(w.t, "w.json", manifest))
		harness.Eventually(w.t, func() error { // Discovery lags behind a new CRD.
			if out, err := exec.CommandContext(w.t.Context(), filepath.Join(assets, "kubectl"), args...).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	const spelled, unset = "spec: {size: 1, note: none}", "spec: {size: 1}"
	for name, tc := range map[string]struct {
		content string
		command []string
		blocks  bool
	}{
		"server-side apply":            {spelled, []string{"apply", "--server-side"}, true},
		"client-side apply":            {spelled, []string{"apply"}, true},
		"server-side apply without it": {unset, []string{"apply", "--server-side"}, false},
		"client-side apply without it": {unset, []string{"apply"}, false},
		"create":                       {spelled, []string{"create"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := install(t, newest(t), version("v1", "spec: "+fields("size: "+integer+", note: {type: string, default: none}")))
			kubectl(w, tc.content, tc.command...)
			next := []string{version("v1", withoutNote)}
			if !tc.blocks {
				w.passes(next, "warning DataLoss v1 .spec.note 1")
				return
			}
			w.blocks(next, "blocker DataLoss v1 .spec.note 1")
			w.eventuallyLeaves("v1", types.MergePatchType, label, "spec", `{"size":1}`)
			w.eventuallyFails("v1", types.ApplyPatchType, spelled, "field not declared in schema")
		})
	}
}

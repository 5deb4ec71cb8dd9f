package findings_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

// reporting installs a CRD with the status subresource, whose object holds a status.
func reporting(t *testing.T, server *harness.Server, schema, status string) *widgets {
	t.Helper()
	w := install(t, server, version("v1", "status: "+schema, withStatus))
	w.apply("owner", "")
	w.apply("controller", "status: "+status, "status")
	return w
}

func TestRetypingAFieldUnderStatusBlocks(t *testing.T) {
	t.Parallel()
	w := reporting(t, newest(t), fields("phase: "+integer), "{phase: 3}")
	w.blocks([]string{version("v1", "status: "+fields("phase: "+str), withStatus)}, "blocker InvalidObjects v1 .status.phase 1")
	w.cannotBeApplied()
}

func TestATighterStatusBlocksOnlyWhereTheServerWouldRefuseWrites(t *testing.T) {
	t.Parallel()
	old := fields("phase: " + str + ", reason: " + str)
	for name, tc := range map[string]struct{ schema, path, refusal string }{
		"enum":     {fields("phase: {type: string, enum: [Ready]}, reason: " + str), ".status.phase", "Unsupported value"},
		"required": {fields("phase: "+str+", reason: "+str, "required: [reason]"), ".status.reason", "Required value"},
		"rule":     {fields("phase: "+str+", reason: "+str, "x-kubernetes-validations: [{rule: has(self.reason)}]"), ".status", "failed rule"},
	} {
		next := []string{version("v1", "status: "+tc.schema+fresh, withStatus)}
		t.Run(name+" on 1.29", func(t *testing.T) {
			t.Parallel()
			w := reporting(t, oldest(t), old, "{phase: Old}")
			w.blocks(next, "blocker InvalidObjects v1 "+tc.path+" 1")
			w.refusesALabel(tc.refusal)
		})
		t.Run(name+" on 1.34", func(t *testing.T) {
			t.Parallel()
			w := reporting(t, newest(t), old, "{phase: Old}")
			w.passes(next, "warning InvalidObjects v1 "+tc.path+" 1")
			w.stillTakesWrites()
		})
	}
	t.Run("a rule that cannot run on 1.34", func(t *testing.T) {
		t.Parallel()
		w := reporting(t, newest(t), old, "{phase: Old}")
		w.blocks([]string{version("v1", "status: "+fields("phase: "+str+", reason: "+str, `x-kubernetes-validations: [{rule: "self.reason != ''"}]`), withStatus)},
			"blocker InvalidObjects v1 .status 1")
		w.refusesALabel("no such key: reason")
	})
}

func TestAListKeyThatAStatusLacksBlocksWhereWritesWouldFail(t *testing.T) {
	t.Parallel()
	keyedBy := func(keys string) string {
		return fields("peers: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [" + keys + "], items: " +
			fields("name: "+str+", zone: "+str, "required: ["+keys+"]") + "}")
	}
	const peers = "{peers: [{name: a}]}"
	w := reporting(t, newest(t), keyedBy("name"), peers)
	w.blocks([]string{version("v1", "status: "+keyedBy("name, zone"), withStatus)}, "blocker InvalidObjects v1 .status.peers[*].zone 1")
	w.refusesALabel("Required value")

	// Inside an atomic list the fault is ratcheted, which leaves it to the field manager.
	nested := func(keys string) string { return fields("sites: {type: array, items: " + keyedBy(keys) + "}") }
	next := []string{version("v1", "status: "+nested("name, zone")+fresh, withStatus)}
	w = reporting(t, harness.SharedVersion(t, "1.30.3"), nested("name"), "{sites: ["+peers+"]}")
	w.blocks(next, "blocker InvalidObjects v1 .status.sites[*].peers[*].zone 1")
	w.cannotBeApplied()

	w = reporting(t, newest(t), nested("name"), "{sites: ["+peers+"]}")
	w.passes(next, "warning InvalidObjects v1 .status.sites[*].peers[*].zone 1")
	w.stillTakesWrites()
}

func TestScalePathsThatObjectsDoNotFitBlock(t *testing.T) {
	t.Parallel()
	properties := "spec: " + fields("count: "+integer+", size: "+str) +
		", status: " + fields("count: "+integer+", size: "+str+", selector: {type: object, additionalProperties: "+str+"}")
	for path, scale := range map[string]string{
		".status.selector": "specReplicasPath: .spec.count, statusReplicasPath: .status.count, labelSelectorPath: .status.selector",
		".status.size":     "specReplicasPath: .spec.count, statusReplicasPath: .status.size",
		".spec.size":       "specReplicasPath: .spec.size, statusReplicasPath: .status.count",
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			w := install(t, newest(t), version("v1", properties, withStatus))
			w.apply("owner", "spec: {count: 1, size: large}")
			w.apply("controller", "status: {count: 1, size: large, selector: {app: web}}", "status")
			w.blocks([]string{version("v1", properties, "subresources: {status: {}, scale: {"+scale+"}}")}, "blocker InvalidObjects v1 "+path+" 1")
			w.refusesALabel(path + " accessor error")
		})
	}
}

func TestDroppingAFieldOfAStatusThatIsTheRecordBlocks(t *testing.T) {
	t.Parallel()
	before, after := fields("phase: "+str+", snapshot: "+str), fields("phase: "+str)
	w := install(t, newest(t), version("v1", "status: "+before))
	w.apply("controller", "status: {phase: Done, snapshot: snap-1}")
	w.blocks([]string{version("v1", "status: "+after)}, "blocker DataLoss v1 .status.snapshot 1")
	w.eventuallyLeaves("v1", types.MergePatchType, label, "status", `{"phase":"Done"}`)

	w = reporting(t, newest(t), before, "{phase: Done, snapshot: snap-1}")
	w.passes([]string{version("v1", "status: "+after, withStatus)}, "warning DataLoss v1 .status.snapshot 1")
}

func TestAddingTheStatusSubresourceBlocksWhereObjectsHoldAStatus(t *testing.T) {
	t.Parallel()
	properties := "status: " + fields("phase: "+str)
	old, next := version("v1", properties), []string{version("v1", properties, withStatus)}

	w := install(t, newest(t), old)
	w.apply("controller", "status: {phase: Running}")
	f := w.blocks(next, "blocker SubresourceAdded v1 1")[0]
	if !strings.Contains(f.Message, "statusGate") || !strings.Contains(f.Message, "waive "+f.ID) {
		t.Errorf("%q does not name both the gate and the waiver", f.Message)
	}
	w.eventuallyLeaves("v1", types.MergePatchType, "status: {phase: Done}", "status", `{"phase":"Running"}`)

	w = install(t, newest(t), old)
	w.apply("owner", "")
	w.passes(next, "warning SubresourceAdded v1 1")
}

func TestAStatusGateNeedsNoRightToReadObjects(t *testing.T) {
	t.Parallel()
	properties := "status: " + fields("phase: "+str)
	next := []string{version("v1", properties, withStatus)}
	w := install(t, newest(t), version("v1", properties))
	w.apply("controller", "status: {phase: Running}")
	user := w.server.NewUser(t, harness.Rule("apiextensions.k8s.io", "customresourcedefinitions", "*"), harness.Rule("apps", "deployments", "get"))
	w.kubeconfig = harness.TempFile(t, "kubeconfig", user.Kubeconfig())
	expect(t, w.release(2, next), []string{"blocker SubresourceAdded v1 0"})

	bundle, err := manifest.New(w.crd(next))
	check(t, err)
	gate := &v1alpha1.StatusGate{Kind: "Deployment", Namespace: metav1.NamespaceDefault, Name: "controller"}
	result, err := crdsync.Plan(t.Context(), user.Config, crdsync.Set{Name: "widgets", Bundle: bundle, StatusGate: gate})
	check(t, err)
	if result.State == v1alpha1.StateBlocked || len(result.CRDs[0].Findings) > 0 {
		t.Errorf("with a gate, want no finding, got %+v", result)
	}
}

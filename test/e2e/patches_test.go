package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const specFields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/"

// patchFor returns an entry of spec.patches for the widgets of the members that have a label.
func patchFor(label, operation string) string {
	return fmt.Sprintf(`{"crd":"widgets.*","clusterSelector":{"matchLabels":{%q:"yes"}},"patch":[%s]}`, label, operation)
}

func patches(entries ...string) string { return `"patches":[` + strings.Join(entries, ",") + `]` }

func (s *set) repatch(entries ...string) {
	s.t.Helper()
	s.patch(s.object(), `{"spec":{`+patches(entries...)+`}}`)
}

// hookedIn names a conversion webhook, which a CRD with one version never calls.
func hookedIn(namespace string) harness.CRDOption {
	return func(crd *apiextensionsv1.CustomResourceDefinition) {
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: namespace, Name: "hook", Port: new(int32(443))}},
		}}
	}
}

func moveHook(label, namespace string) string {
	return patchFor(label, `{"op":"replace","path":"/spec/conversion/webhook/clientConfig/service/namespace","value":"`+namespace+`"}`)
}

// reportsRevision holds while the member is Synced at the revision that the set has.
func (m *member) reportsRevision(s *set) check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		return m.entry(s, func(entry v1alpha1.SetStatus) error {
			if rev := status.Revision; rev == nil || entry.State != v1alpha1.StateSynced || entry.Revision != rev.Digest || entry.AppliedRevision != rev.Digest {
				return fmt.Errorf("want Synced at %+v, have %+v", rev, entry)
			}
			return nil
		})()
	})
}

func TestPatchesByClusterTakeTheWavesAndOutlastTheHubAndTheSpec(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	canary, rest, plain := f.join(east), f.join(west), f.join(home)
	canary.label("ring", "canary")
	canary.label("moved", "yes")
	rest.label("moved", "yes")
	usual, first, second := f.widget(hookedIn("widgets")), f.widget(hookedIn("operators")), f.widget(hookedIn("platform"))
	s := f.publishWith(patches(moveHook("moved", "operators")), usual)
	f.eventually(s.ready(), canary.has(first), rest.has(first), plain.has(usual), canary.reportsRevision(s), plain.reportsRevision(s))

	since := time.Now()
	s.inWaves(canaryWave, approvalWave)
	s.repatch(moveHook("moved", "platform"))
	f.eventually(s.notReady(v1alpha1.ReasonAwaitingApproval), canary.has(second), rest.in(s, v1alpha1.StatePending), rest.has(first))

	t.Log("A new hub repairs the member that waits, by a patch that the spec no longer has.")
	f.Kill()
	rest.drift(first)
	f.hub = startHub(t, cluster, cluster.Access)
	f.eventually(rest.has(first))

	s.run("approve", "rest")
	f.eventually(s.ready(), rest.has(second), rest.reportsRevision(s), plain.reportsRevision(s))
	s.inWaves(canaryWave)
	s.run("rollback")
	f.eventually(canary.has(first), rest.has(first), rest.reportsRevision(s), plain.reportsRevision(s))
	f.now(plain.unwritten(since))
}

func TestAMemberWhoseLabelsChangeGetsItsVariantAfterAllChecks(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m, coloured := f.joinReader(east), f.widget(withColour)
	colour := `{"op":"add","path":"` + specFields + `colour","value":{"type":"string"}}`
	s := f.publishWith(patches(patchFor("coloured", colour), patchFor("painted", colour)), f.widget())
	f.eventually(s.ready(), m.has(f.widget()))
	m.label("coloured", "yes")
	f.eventually(m.has(coloured), m.reportsRevision(s))
	object := m.server.CreateObject(t, coloured, "web", "{colour: "+private+"}")

	t.Log("Other patches come to the same CRD, and then to one that would lose a value.")
	since := time.Now()
	m.label("painted", "yes")
	m.label("coloured", "no")
	f.consistently(m.reportsRevision(s))
	m.label("painted", "no")
	f.eventually(m.blockedBy(s, v1alpha1.RuleDataLoss, &v1alpha1.Finding{}))
	f.now(m.unwritten(since), m.shows(object, "colour"))

	t.Log("It is kept in repair at the variant that it had.")
	m.overwrite(f.widget(withShape))
	f.eventually(m.has(coloured), m.shows(object, "colour"), m.in(s, v1alpha1.StateBlocked))

	m.label("coloured", "yes")
	f.eventually(s.ready(), m.has(coloured))
}

func TestOneWaiverServesEveryVariantAndABlockedOneIsKeptInRepair(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	shaped, plain := f.joinReader(east), f.joinReader(west)
	shaped.label("shaped", "yes")
	numbered := harness.WithField("colour", "integer")
	s := f.publishWith(patches(patchFor("shaped", `{"op":"add","path":"`+specFields+`shape","value":{"type":"string"}}`)), f.widget(withColour))
	before := f.widget(withColour, withShape)
	f.eventually(s.ready(), shaped.has(before), plain.has(f.widget(withColour)))
	object := shaped.server.CreateObject(t, before, "web", "{colour: red, shape: "+private+"}")
	plain.server.CreateObject(t, before, "web", "{colour: red}")

	s.commit("Number the colours", files(f.widget(numbered)))
	var here, there v1alpha1.Finding
	f.eventually(shaped.blockedBy(s, v1alpha1.RuleInvalidObjects, &here), plain.blockedBy(s, v1alpha1.RuleInvalidObjects, &there))
	if here.ID != there.ID {
		t.Fatalf("the IDs are %s and %s", here.ID, there.ID)
	}
	t.Log("A plan of the source alone has that ID too, and shows what the member would lose without its patch.")
	file := filepath.Join(t.TempDir(), "widgets.yaml")
	must(t, os.WriteFile(file, harness.YAML(f.widget(numbered)), 0o600))
	plan := harness.Run(t, "plan", "-f", file, "--set", s.name, "--kubeconfig", shaped.server.KubeconfigFile)
	if !strings.Contains(plan.Stdout, here.ID) || !strings.Contains(plan.Stdout, "DataLoss") || !strings.Contains(plan.Stdout, ".spec.shape") {
		t.Error(plan)
	}

	shaped.overwrite(f.widget(withColour))
	f.eventually(shaped.has(before), shaped.shows(object, "shape"))

	f.patch(s.object(), `{"spec":{"waivers":[{"id":"`+here.ID+`","reason":"nothing reads the colour"}]}}`)
	f.eventually(s.ready(), shaped.has(f.widget(numbered, withShape)), plain.has(f.widget(numbered)))
}

func TestABadPatchStopsTheSetOrOnlyTheMembersThatItFails(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	unfit, other := f.join(east), f.join(west)
	unfit.label("b", "yes")
	other.label("a", "yes")
	other.label("b", "yes")
	s := f.publish(f.widget())
	f.eventually(s.ready(), unfit.has(f.widget()), other.has(f.widget()))
	begin := patchFor("a", `{"op":"add","path":"/spec/names/shortNames","value":["wa"]}`)
	extend := patchFor("b", `{"op":"add","path":"/spec/names/shortNames/-","value":"wb"}`)

	s.repatch(extend)
	f.eventually(s.stalled(v1alpha1.ReasonSourceInvalid, "patches[0]: "+f.widget().Name), unfit.reportsRevision(s))

	s.repatch(begin, extend)
	both := f.widget(harness.WithShortNames("wa", "wb"))
	failed := all([]check{unfit.in(s, v1alpha1.StateFailed), unfit.stuck(s, "the patch for b=yes does not fit"), unfit.has(f.widget())})
	f.eventually(other.has(both), other.reportsRevision(s), failed, s.notReady())
	unfit.drift(f.widget())
	f.eventually(failed)

	unfit.label("a", "yes")
	f.eventually(s.ready(), unfit.has(both))

	t.Log("Only a server can tell that a name is not valid.")
	unfit.label("c", "yes")
	s.repatch(begin, extend, patchFor("c", `{"op":"add","path":"/spec/names/categories","value":["Not Valid"]}`))
	f.eventually(unfit.blockedBy(s, v1alpha1.RuleRejected, &v1alpha1.Finding{}), unfit.has(both), other.reportsRevision(s))
}

func TestEveryVariantIsConvertedUnderOneApproval(t *testing.T) {
	t.Parallel()
	s, members := withColouredWidget(t, patches(patchFor("named", `{"op":"add","path":"/spec/names/shortNames","value":["wd"]}`)), east, west)
	named, plain := members[0], members[1]
	s.commit("Rename the colour", s.renaming(renameRule))
	s.eventually(s.at(s.head), named.inHold(s), plain.inHold(s))

	t.Log("One member changes its variant in the middle of the conversion.")
	named.label("named", "yes")
	s.eventually(named.live(s.tinted().Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
		if len(live.Spec.Names.ShortNames) == 0 {
			return fmt.Errorf("its names are %+v", live.Spec.Names)
		}
		return nil
	}), named.inHold(s))

	s.run("approve", "--cutover")
	s.eventually(s.ready(), named.shaped(newShape), plain.shaped(newShape),
		named.has(s.widget(harness.WithField("tint", "string"), harness.WithShortNames("wd"))), plain.has(s.tinted()))
}

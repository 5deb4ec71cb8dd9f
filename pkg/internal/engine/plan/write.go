package plan

import (
	"bytes"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// propose turns a stage into a write, stamped with what it will leave behind.
func propose(r retirement, next stage) Decision {
	want, held := r.Desired.Object(), r.Facts.GateWait != ""
	if held {
		next.spec = withoutStatus(next.spec, gated(r.Input))
	}
	write := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: mergeMetadata(&want.ObjectMeta, r.liveMeta()),
		Spec:       keepCABundle(next.spec, r.Live),
	}
	mark := stamp.Stamp{
		Set: r.Set.Set, Digest: r.Desired.Digest(), Generation: 1,
		Origin: r.Set.Origin, ChangeCause: r.Set.ChangeCause,
	}
	if r.DryRun.dropsFields() {
		// Sending them again would move the generation, although they are not kept.
		write.Spec, mark.Unsupported = r.DryRun.Stored.Spec, r.DryRun.Unsupported
	}

	d := Decision{Action: ActionCreate, Write: write, ChangesSpec: true, ClaimsNames: true, Begun: r.Delivered, Drifted: r.Delivered}
	if r.Live != nil {
		d = update(r, write, &mark)
	}
	d.Job = next.job
	switch {
	case !d.Established:
		d.State, d.Message, mark.Unfinished = v1alpha1.StateProgressing, "waiting for the server to establish it", stamp.Establishing
	case d.Job.Kind == JobProbe:
		d.State, d.Message, mark.Unfinished = v1alpha1.StateHeld, "waiting for the conversion webhook", stamp.Held
	case d.Job.Kind != JobNone:
		d.State, d.Message, mark.Unfinished = v1alpha1.StateMigrating, "moving objects off "+list(d.Job.Old), stamp.Migrating
	case held:
		d.State, d.Message, mark.Unfinished = v1alpha1.StateHeld, "the status subresource waits for "+r.Facts.GateWait, stamp.Held
	case len(r.stale) > 0:
		d.State, mark.Unfinished = v1alpha1.StateSynced, stamp.Unmigrated
	default:
		d.State = v1alpha1.StateSynced
	}
	if d.Job.Kind == JobNone {
		mark.PreviousStorage = ""
	}

	unchanged := d.Action == ActionNone
	if unchanged && onlyLacksUID(r.Live, mark) {
		d.Write = nil
	}
	mark.Write(&write.ObjectMeta)
	if unchanged && sameMetadata(write, r.Live) {
		d.Write = nil
	}
	if unchanged && (held || d.Job.Kind != JobNone && !sameSpec(keepCABundle(want.Spec, r.Live), r.Live.Spec)) {
		d.Action = ActionUpdate // Not at this stage, but at a later one.
	}
	return d
}

// update compares a write with the live CRD, and completes the stamp from it.
func update(r retirement, write *apiextensionsv1.CustomResourceDefinition, mark *stamp.Stamp) Decision {
	live, last := r.Live, stamp.Read(&r.Live.ObjectMeta)
	d := Decision{Action: ActionNone, Write: write, ClaimsNames: !namesAccepted(live, write.Spec.Names)}
	d.Established = !d.ClaimsNames && established(live)
	if r.DryRun != nil && !r.DryRun.dropsFields() {
		// Admission may change the spec, so the server knows best.
		d.ChangesSpec = r.DryRun.Stored.Generation != live.Generation
	} else {
		d.ChangesSpec = !sameSpec(write.Spec, live.Spec)
	}
	if d.ChangesSpec || !sameMetadata(write, live) {
		d.Action = ActionUpdate
	}

	stamped := last.Digest == mark.Digest && last.Set == mark.Set
	// Whoever replaces a CRD takes the stamp off with it.
	wiped := r.Delivered && last.Set == ""
	edited := d.Action == ActionUpdate && last.Finished() && (!last.Intact(&live.ObjectMeta) || !d.ChangesSpec)
	d.Begun, d.Drifted = stamped || wiped, stamped && edited || wiped
	d.Resumed = stamped && !last.Finished()

	mark.UID, mark.Generation, mark.PreviousStorage = live.UID, live.Generation, last.PreviousStorage
	if d.ChangesSpec {
		mark.Generation++
	}
	if storageVersion(&write.Spec) != r.from {
		mark.PreviousStorage = r.from
	}
	if last.Digest == mark.Digest {
		mark.Origin, mark.ChangeCause = last.Origin, last.ChangeCause
	}
	return d
}

// SwitchBack returns the write that undoes a migration's switch of the storage
// version, or nil if it made none. An object that has a field which the new
// version lacks would lose it on its next write.
func SwitchBack(live *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	mark := stamp.Read(&live.ObjectMeta)
	if findVersion(&live.Spec, mark.PreviousStorage) == nil || mark.PreviousStorage == storageVersion(&live.Spec) {
		return nil
	}
	write := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: *live.ObjectMeta.DeepCopy(), Spec: WithStorage(live.Spec, mark.PreviousStorage)}
	mark.Generation, mark.PreviousStorage = live.Generation+1, ""
	mark.Write(&write.ObjectMeta)
	return write
}

// Exposed reports whether findings show a loss that a migration under way may
// bring about even if the revision stays blocked, so that SwitchBack is due.
func Exposed(live *apiextensionsv1.CustomResourceDefinition, findings []v1alpha1.Finding) bool {
	previous := stamp.Read(&live.ObjectMeta).PreviousStorage
	if previous == "" || !slices.ContainsFunc(findings, func(f v1alpha1.Finding) bool {
		return f.Rule == v1alpha1.RuleDataLoss && f.Severity == v1alpha1.SeverityBlocker
	}) {
		return false
	}
	bridge, err := manifest.New(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: live.Name}, Spec: live.Spec})
	return err == nil && compat.Compare(live, bridge.CRDs()[0]).MayLose(previous)
}

// onlyLacksUID spares a new CRD a write while the server is establishing it.
// The UID, which a create cannot know, comes with the write that finishes it.
func onlyLacksUID(live *apiextensionsv1.CustomResourceDefinition, next stamp.Stamp) bool {
	next.UID = ""
	return next.Unfinished == stamp.Establishing && stamp.Read(&live.ObjectMeta) == next
}

func sameMetadata(a, b *apiextensionsv1.CustomResourceDefinition) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

// sameSpec compares normalized specs by their protobuf, which like the server
// takes empty for absent, and is far quicker than reflection on a large schema.
func sameSpec(a, b apiextensionsv1.CustomResourceDefinitionSpec) bool {
	encodedA, errA := a.Marshal()
	encodedB, errB := b.Marshal()
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

package plan

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// SwitchBack gives up work that is under way. The CRD stores what it did before,
// serves the old versions again and has no fence, and each version keeps the other's
// fields. A new version stays served, unless its webhook has lost a value.
type SwitchBack struct{ crd *definition }

// Object implements [Update].
func (s SwitchBack) Object() *apiextensionsv1.CustomResourceDefinition { return s.crd }

// Risks implements [Step]. It only makes room.
func (SwitchBack) Risks() Risk { return 0 }

// After implements [Step].
func (SwitchBack) After(Progress) Progress { return Progress{} }

func (s SwitchBack) String() string {
	return fmt.Sprintf("switch back: store %s, serve the old versions, and lift any fence", StorageVersion(&s.crd.Spec))
}

// switchBack returns the step, with these losses on record, and whether it changes the spec.
func switchBack(o Observation, losses []stamp.Loss) (_ SwitchBack, changes bool) {
	mark, live := o.stamp(), lifted(o.Live.Spec)
	current := StorageVersion(&live)
	// Once the old version holds no object, there is nothing to go back to.
	storage := current
	if slices.Contains(o.Live.Status.StoredVersions, mark.PreviousStorage) {
		storage = mark.PreviousStorage
	}
	spec := WithStorage(live, storage)
	inPlay := union(mark.Closed, []string{current, storage})
	for i := range spec.Versions {
		v := &spec.Versions[i]
		v.Served = v.Served || slices.Contains(mark.Closed, v.Name) || v.Storage && storage != current
		if misconverts(losses) && slices.Contains(mark.Opened, v.Name) && !v.Storage {
			v.Served = false // Any write through it would erase the value.
		}
	}
	if !usesWebhook(&spec) {
		spec = shape.Map(spec, func(version string, s shape.Schema) shape.Schema {
			if slices.Contains(inPlay, version) {
				s = shape.Widen(shape.Widen(s, shape.Of(&live, current), nil), shape.Of(&live, storage), nil)
			}
			return s
		})
	} else if previous := mark.PreviousWebhook; previous != nil {
		spec, mark.Webhook = withClient(spec, previous.Config), previous.Source
	}

	changes = !sameSpec(spec, o.Live.Spec)
	if mark.Generation, mark.UID = o.Live.Generation, o.Live.UID; changes {
		mark.Generation++
	}
	mark.Unfinished, mark.Losses = stamp.SwitchedBack, losses
	mark.PreviousStorage, mark.Closed, mark.PreviousWebhook = "", nil, nil
	crd := &definition{ObjectMeta: *o.Live.ObjectMeta.DeepCopy(), Spec: spec}
	mark.Write(&crd.ObjectMeta)
	return SwitchBack{crd}, changes
}

// protect gives a blocked verdict the step, if any, that keeps objects from harm
// for as long as the CRD stays blocked.
func (r route) protect(v Verdict) Verdict {
	o := r.Observation
	if !established(o.Live) {
		return v
	}
	if stage := o.conversionStage(); stage == Hold || stage == Cutover {
		v.Step, v.Motive = r.follow(), Protect // Both shapes are held, so nothing is lost.
	} else if stage == Expand {
		return v
	} else if exposed(o, v.Findings) {
		if step, changes := switchBack(o, nil); changes {
			v.Step, v.Motive = step, Protect
		}
	} else if step, hidden := uncover(o, o.Desired); hidden && (o.stamped() || o.Delivered) {
		v.Step, v.Motive, v.Rival = step, Protect, rival(o)
	}
	return v
}

// exposed reports whether findings show that the migration under way cannot end.
func exposed(o Observation, findings []v1alpha1.Finding) bool {
	mark := o.stamp()
	if mark.Unfinished != stamp.Migrating && mark.Unfinished != stamp.Held {
		return false
	}
	live := &o.Live.Spec
	going := fences(*live)
	if findVersion(live, mark.PreviousStorage) != nil && !usesWebhook(live) {
		going = union(going, shape.Dropped(shape.Of(live, mark.PreviousStorage), shape.Of(live, StorageVersion(live)), nil))
	}
	return slices.ContainsFunc(findings, func(f v1alpha1.Finding) bool {
		return f.Severity == v1alpha1.SeverityBlocker && (f.Rule == v1alpha1.RuleDataLoss || f.Rule == v1alpha1.RuleInvalidObjects) &&
			(o.stamped() || slices.Contains(going, fieldpath.Path(f.Path)))
	})
}

package plan

import (
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Rival is somebody else who writes a CRD. The zero value is nobody.
type Rival struct {
	Kind RivalKind
	// Name is that of a field manager or a hub, where it shows.
	Name string
}

// RivalKind is how a rival is known.
type RivalKind int

// The kinds of rival.
const (
	FieldManager RivalKind = iota + 1
	Deleter
	// OtherWriter is another hub, or crdfleet apply.
	OtherWriter
)

// motive tells new content from content that was here before, and that from drift.
func (r route) motive(w Write) (Motive, Rival) {
	last := r.stamp()
	switch {
	case r.stamped() && w.action == ActionUpdate && (!last.Intact(r.liveMeta()) || last.Finished() && !w.changesSpec):
		return Repair, rival(r.Observation)
	case r.stamped() && (!r.Delivered || last.Writer == r.Set.Writer || last.Protect == r.Set.protection()):
		return Continue, Rival{}
	case r.Delivered && last.Set == "":
		// Whoever replaces a CRD takes the stamp off with it.
		return Repair, rival(r.Observation)
	case r.Delivered && last.Digest != "" && last.Writer != r.Set.Writer:
		return Repair, Rival{Kind: OtherWriter, Name: last.Writer}
	}
	return Deliver, Rival{}
}

// rival names who last changed the live CRD, as far as it shows.
func rival(o Observation) Rival {
	if o.Live == nil {
		return Rival{Kind: Deleter}
	}
	who, when := Rival{Kind: FieldManager}, time.Time{}
	for _, entry := range o.Live.ManagedFields {
		if entry.Manager != stamp.FieldManager && entry.Subresource == "" && entry.Time != nil && !entry.Time.Time.Before(when) {
			who.Name, when = entry.Manager, entry.Time.Time
		}
	}
	return who
}

// keepTruce withdraws a repair while there is a truce with the rival, unless what
// the rival wrote could harm objects.
func keepTruce(o Observation, v Verdict) (Verdict, Question) {
	if o.Timing.Truce <= 0 || o.Timing.Rival != v.Rival {
		return v, nil
	}
	// Another crdfleet has judged its own write.
	if v.Rival.Kind == FieldManager && mayHarm(o.Desired, o.Live) {
		census := o.Facts.Census
		if census == nil {
			return v, AskCensus{}
		}
		// The fields that it hides cannot be seen, so any object may hold one.
		if census.Err != nil || census.Objects > 0 {
			return v, nil
		}
	}
	v.Step = Wait{For: o.Timing.Truce}
	v.Standing = Standing{Cause: Truce, Subject: v.Rival.String(), Established: v.Action == ActionNone}
	return v, nil
}

// mayHarm reports whether live, as a release, would be in doubt after desired.
func mayHarm(desired *manifest.CRD, live *definition) bool {
	theirs, err := manifest.New(&definition{ObjectMeta: metav1.ObjectMeta{Name: live.Name}, Spec: live.Spec})
	if err != nil {
		return true
	}
	ours := *desired.Object()
	ours.Status.StoredVersions = intersect(live.Status.StoredVersions, versionNames(&ours.Spec))
	comparison := compat.Compare(&ours, theirs.CRDs()[0])
	return len(comparison.VersionsToRead()) > 0 || comparison.NeedsMetadata() || usesWebhook(&ours.Spec) && !usesWebhook(&live.Spec)
}

// Uncover gives a CRD back the fields that somebody else's change has hidden, and
// changes nothing else. The next write to an object would erase them.
type Uncover struct{ crd *definition }

// Object implements [Update].
func (u Uncover) Object() *apiextensionsv1.CustomResourceDefinition { return u.crd }

// Risks implements [Step]. It only makes room.
func (Uncover) Risks() Risk { return 0 }

// After implements [Step].
func (Uncover) After(Progress) Progress { return Progress{} }

func (Uncover) String() string { return "put back the fields that another writer has hidden" }

// uncover returns the step that restores known's fields, if drift hides any.
func uncover(o Observation, known *manifest.CRD) (_ Uncover, hidden bool) {
	mark := o.stamp()
	if known == nil || !established(o.Live) || mark.Intact(o.liveMeta()) {
		return Uncover{}, false
	}
	if mark.Digest != "" && mark.Digest != known.Digest() && mark.Unfinished != stamp.SwitchedBack {
		return Uncover{}, false // It never had these fields, or lost them to a revision.
	}
	had, live := &known.Object().Spec, &o.Live.Spec
	spec := shape.Map(*live, func(version string, s shape.Schema) shape.Schema {
		donors := intersect([]string{version}, versionNames(had))
		if version == StorageVersion(live) && !usesWebhook(live) && !usesWebhook(had) {
			donors = append(donors, StorageVersion(had))
		}
		for _, donor := range donors {
			s = shape.Widen(s, shape.Of(had, donor), nil)
		}
		return s
	})
	crd := &definition{ObjectMeta: *o.Live.ObjectMeta.DeepCopy(), Spec: spec}
	return Uncover{crd}, !sameSpec(spec, *live)
}

package plan

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Withdraw gives the CRD the form that it had before Expand. crdfleet has written no
// object since, and the revision has not been said to be served.
type Withdraw struct{ crd *definition }

// Object implements [Update].
func (w Withdraw) Object() *apiextensionsv1.CustomResourceDefinition { return w.crd }

// Risks implements [Step].
func (Withdraw) Risks() Risk { return Prunes }

// After implements [Step].
func (Withdraw) After(p Progress) Progress { return Progress{Refused: p.Refused} }

func (Withdraw) String() string { return "withdraw Expand" }

// withdraw ends a conversion whose dry runs have failed, and keeps it ended for a
// while. The CRD stays expanded if anybody has begun to use that.
func (r route) withdraw() *stop {
	if len(r.Progress.Refused) == 0 || r.Timing.Retry <= 0 {
		return nil
	}
	refusal, before := &stop{refusal: failureFindings(r.Desired, r.Progress.Refused)}, r.Progress.Before
	if before == nil || r.conversionStage() != Expand {
		return refusal
	}
	if r.Facts.Judgement == nil {
		former, err := manifest.New(&definition{ObjectMeta: metav1.ObjectMeta{Name: before.Name}, Spec: before.Spec})
		if err != nil {
			return refusal
		}
		return &stop{ask: AskJudgement{Old: r.Live, New: former.CRDs()[0]}}
	}
	if blocks(compat.Decide(r.pertinent(), r.Set.Policy.Upgrade, nil)) || slices.ContainsFunc(r.Facts.Judgement.Findings, func(f v1alpha1.Finding) bool {
		return f.Rule == v1alpha1.RuleVersionRemoved && f.Objects > 0
	}) {
		return refusal
	}

	crd := &definition{ObjectMeta: mergeMetadata(&before.ObjectMeta, r.liveMeta()), Spec: before.Spec}
	mark := stamp.Read(&before.ObjectMeta)
	if mark.Intact(&before.ObjectMeta) {
		if mark.Generation = r.Live.Generation; !sameSpec(before.Spec, r.Live.Spec) {
			mark.Generation++
		}
	}
	mark.Write(&crd.ObjectMeta)
	return &stop{verdict: &Verdict{Action: ActionUpdate, Step: Withdraw{crd}, Motive: Protect, Standing: Standing{Cause: SwitchingBack}}}
}

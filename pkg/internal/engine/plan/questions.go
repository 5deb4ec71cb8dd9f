package plan

import (
	"maps"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Question is a fact that a verdict needs. Answering it changes nothing on the member.
type Question interface{ question() }

// Facts are the answers so far. Each is nil until its question has been asked, and
// holds for one verdict only.
type Facts struct {
	// Rehearsals has one for each stage that was asked about.
	Rehearsals map[Stage]*Rehearsal
	Judgement  *Judgement
	Census     *Census
	Names      GroupNames
	Gate       *Gate
	Operator   *Gate
	Survey     *Survey
	// Converts answers AskConversion.
	Converts *bool
	// MayDelete answers AskDeletion.
	MayDelete bool
}

// Rehearsed returns the facts with one more rehearsal.
func (f Facts) Rehearsed(stage Stage, rehearsal *Rehearsal) Facts {
	all := map[Stage]*Rehearsal{stage: rehearsal}
	maps.Copy(all, f.Rehearsals)
	f.Rehearsals = all
	return f
}

// AskRehearsal asks for a dry run of a write.
type AskRehearsal struct {
	Stage Stage
	CRD   *apiextensionsv1.CustomResourceDefinition
	// StampOnly says that the CRD's content stays as it is.
	StampOnly bool
}

// Rehearsal is what the server made of a write. It is zero if the server would not
// say, which only a caller that writes nothing may accept.
type Rehearsal struct {
	// Stored is the normalized answer.
	Stored      *apiextensionsv1.CustomResourceDefinition
	Unsupported stamp.Unsupported
	// Refusal has the server's words, if it will not take the write.
	Refusal string
}

// AskJudgement asks what a change would do to the objects.
type AskJudgement struct {
	Old *apiextensionsv1.CustomResourceDefinition
	New *manifest.CRD
	// Later has versions whose objects are judged once a bridge has made them
	// readable, so that it is no obstacle if they are not now.
	Later []string
	// FieldsOnly leaves out who uses which version.
	FieldsOnly bool
	// Conversion, if set, is what happens to the objects before they are judged.
	Conversion *conversion.Conversion
	// Recent says that an answer from a little earlier will do.
	Recent bool
}

// Judgement has the findings of package compat, and the survey of any conversion.
type Judgement struct {
	Findings []v1alpha1.Finding
	Survey   Survey
}

// AskCensus asks how many objects there are, and who wrote them through Versions.
type AskCensus struct {
	Versions []string
	// Finalizers also asks which objects have any.
	Finalizers bool
	// Required says that no verdict can be reached without the answer.
	Required bool
}

// Census is what the objects' metadata shows.
type Census struct {
	Objects int64
	// Named has those of the versions that managedFields name.
	Named []string
	// Helm has those through which Helm last wrote an object.
	Helm map[string]HelmUse
	// Finalizing has the objects with finalizers, and Finalizers the first of those.
	Finalizing Tally
	Finalizers []string
	// Err is set if the objects could not be listed.
	Err error
}

// HelmUse describes the objects that Helm releases hold in one version.
type HelmUse struct {
	Objects int64
	// Releases and Examples have the first few, by name.
	Releases, Examples []string
}

// AskNames asks for the names that the CRDs of Desired's API group have and want.
type AskNames struct {
	// Accepted also asks which names the revision's own CRDs have now.
	Accepted bool
}

// AskGate asks about the set's status gate.
type AskGate struct{}

// AskOperator asks about the workload that the cut-over waits for.
type AskOperator struct {
	// TemplateOnly says that its pods need not be up.
	TemplateOnly bool
}

// Gate is the state of a workload that is waited for.
type Gate struct {
	Open bool
	// Awaited says what a closed gate is waiting for.
	Awaited string
}

// AskConversion asks whether the live conversion webhook can be seen to work.
type AskConversion struct{}

// AskAge asks that the CRD's own timestamps be taken into [Timing].
type AskAge struct{}

// AskDeletion asks whether the CRD may be deleted, so that none is sealed in vain.
type AskDeletion struct{}

func (AskRehearsal) question()  {}
func (AskJudgement) question()  {}
func (AskCensus) question()     {}
func (AskNames) question()      {}
func (AskGate) question()       {}
func (AskOperator) question()   {}
func (AskSurvey) question()     {}
func (AskConversion) question() {}
func (AskAge) question()        {}
func (AskDeletion) question()   {}

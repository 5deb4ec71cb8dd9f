package plan

import (
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// convert takes the objects to their new shape, in the version that stores them now.
// The stamp has the stage, and each stage's work is done anew by a process that finds it.
func (r route) convert() *stop {
	if r.conversion == nil {
		return nil
	}
	if s := r.withdraw(); s != nil {
		return s
	}
	phase := r.Progress.Converted
	switch r.conversionStage() {
	case Hold:
		return r.hold()
	case Cutover:
		if phase < Cut {
			return r.stay(Cutover, r.takenUp(r.convertStep(conversion.Cut)))
		}
		return r.enter(Fence, r.fenced())
	case Fence:
		if phase < Closed {
			return r.stay(Fence, r.settled(r.convertStep(conversion.Close)))
		}
		return nil
	case Expand:
		switch {
		case phase < Rehearsed:
			return r.stay(Expand, r.takenUp(TryConversion{r.convertStep(conversion.Cut)}))
		case phase < Copied:
			return r.stay(Expand, r.convertStep(conversion.Copy))
		}
		return r.hold()
	}
	if why := r.inconvertible(); why != "" {
		return &stop{refusal: []v1alpha1.Finding{blocker(r.Desired, v1alpha1.RuleRejected, why)}}
	}
	return r.enter(Expand, r.expanded())
}

// conversionStage returns the stage that the live CRD is at, or "" if it is at none.
func (o Observation) conversionStage() Stage {
	if open := o.stamp().Converting; open != nil && o.bridged() {
		return Stage(open.Stage)
	}
	return ""
}

func (r route) enter(stage Stage, spec crdSpec) *stop {
	cause := map[Stage]Cause{Expand: Copying, Hold: AwaitingCutover, Cutover: CuttingOver, Fence: CuttingOver}[stage]
	return &stop{stage: stage, spec: spec, cause: cause, converts: true}
}

func (r route) stay(stage Stage, work Step) *stop {
	s := r.enter(stage, r.Live.Spec)
	s.work = work
	return s
}

// hold keeps both shapes in step until the cut-over is let on.
func (r route) hold() *stop {
	awaited, question := r.awaited()
	if question != nil {
		return &stop{ask: question}
	}
	if awaited == "" && r.conversionStage() == Hold {
		return r.enter(Cutover, r.cutOver())
	}
	s := r.stay(Hold, nil)
	switch s.subject = awaited; {
	case awaited == "":
		s.cause = CuttingOver
	case !r.Set.SkipObjects:
		s.work = r.takenUp(r.follow())
	}
	return s
}

// awaited says what the cut-over waits for, or "".
func (r route) awaited() (string, Question) {
	cutover := r.Set.Cutover
	switch {
	case r.Set.SkipObjects:
		return "the next apply", nil
	case !r.conversion.holds || cutover.Immediate:
		return "", nil
	case cutover.Workload == nil && !cutover.WaitForWriters:
		return "an approval", nil
	case cutover.Workload != nil && r.Facts.Operator == nil:
		return "", AskOperator{TemplateOnly: r.conversion.record.InPlace}
	case cutover.Workload != nil && !r.Facts.Operator.Open:
		return r.Facts.Operator.Awaited, nil
	case !cutover.WaitForWriters:
		return "", nil
	case r.Facts.Judgement == nil:
		return "", r.askJudgement(r.follow())
	}
	switch survey := r.Facts.Judgement.Survey; {
	case survey.Err != nil:
		return "a look at the objects' field managers", nil
	case len(survey.Writers) > 0:
		return excerpt.List(survey.Writers, 3) + " to let go of the old fields", nil
	}
	return "", nil
}

// inconvertible says why the conversion cannot begin, or "".
func (r route) inconvertible() string {
	c := r.conversion
	switch key := shape.RenamedKey(shape.Of(&r.Live.Spec, r.from), c.Final, c.leaving()); {
	case r.never() && !c.holds:
		return "the waived values have to be saved in their objects, but the migration policy is Never; allow OnRemoval, or " + conversion.GoWithout
	case r.never():
		return "objects have to be converted, but the migration policy is Never; allow OnRemoval"
	case r.from != r.to && r.webhookInvolved() && !c.holds:
		return fmt.Sprintf("the waived values cannot be saved while storage moves from %s to %s under a conversion webhook; drop the field in a revision of its own, or %s", r.from, r.to, conversion.GoWithout)
	case r.from != r.to && r.webhookInvolved():
		return fmt.Sprintf("objects cannot be converted by rules while their storage moves from %s to %s under a conversion webhook; make the two changes in separate revisions", r.from, r.to)
	case key != "":
		return fmt.Sprintf("%s is a key of its list, so no schema can hold the list in both shapes; move the whole list to a field of another name, and rename the key there", key)
	}
	return ""
}

// idle reports whether a conversion that has not begun may be left out, provided that
// it changes no object: its rules are for a release that the member has behind it, or
// the policy rules out any write.
func (r route) idle() bool {
	c := r.conversion
	return c != nil && r.stamp().Converting == nil && (r.never() || r.from != r.to && r.webhookInvolved() ||
		c.undone+len(c.Waived) == 0 && !shape.Differ(shape.Of(&r.Live.Spec, r.from), c.Final, c.touched()))
}

func (r route) webhookInvolved() bool { return usesWebhook(&r.Live.Spec) || usesWebhook(&r.want) }

// servesRevision reports whether clients of the revision can work with a stop's form.
func (r route) servesRevision(s stop) bool {
	if s.converts {
		return s.stage != Expand && !slices.ContainsFunc(ServedVersions(&r.want), func(v string) bool { return !slices.Contains(ServedVersions(&s.spec), v) })
	}
	return s.cause != TryingAddress
}

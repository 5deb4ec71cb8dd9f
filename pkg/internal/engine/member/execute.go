package member

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// execute carries out a checked decision and records how the CRD stands.
//
// An obstacle anywhere in the revision keeps all new content off the member.
// Content that is there already is still finished and repaired.
func (p *pass) execute(ctx context.Context, t *task, unobstructed bool) {
	d := t.decision
	result := CRD{
		Name: t.desired.Name(), Action: d.Action, State: d.State, Message: d.Message,
		Established: d.Established, Contested: d.Contested,
		Findings: d.Findings, Steps: d.Steps, Changes: t.changes,
	}
	truce := t.memory.reverts.wait(t.culprit, time.Now())
	switch {
	case t.err != nil:
		result.fail(t.err)
	case t.exposed && !p.ReadOnly:
		if err := p.switchBack(ctx, t); err != nil {
			result.fail(err)
		}
	case d.Write == nil && d.Job.Kind == plan.JobNone:
	case p.ReadOnly:
		result.withhold(d, difference(t))
	case !unobstructed && !d.Begun:
		result.withhold(d, "waits for the rest of the revision")
	case d.Drifted && truce > 0:
		result.State, result.Established, result.Recheck, result.Contested = v1alpha1.StateFailed, d.Action == plan.ActionNone, truce, true
		result.Message = fmt.Sprintf("%s keeps reverting it, so repairs are paused for %s; stop that, or take the CRD out of the set",
			t.culprit, t.memory.reverts.truce)
	case d.Write == nil:
		t.atStage = true
	default:
		p.commit(ctx, t, &result)
	}
	t.atStage = t.atStage && d.Established
	if t.atStage && d.Job.Kind == plan.JobProbe && !p.SkipObjects && !t.memory.journey.webhookFailed {
		result.State, result.Message = v1alpha1.StateProgressing, aboutToProbe // Only a failed try is a hold.
	}
	p.update(t, func(crd *CRD) { *crd = result })
	if result.Wrote != "" {
		p.report()
	}
}

func difference(t *task) string {
	message := "differs from the revision"
	if t.decision.Action == plan.ActionCreate {
		message = "does not exist"
	}
	if t.decision.Action == plan.ActionNone {
		message = "objects are due to be migrated"
	}
	if t.unrehearsed {
		message += "; no dry run was made, for lack of the permission to write CRDs"
	}
	return message
}

func (p *pass) commit(ctx context.Context, t *task, result *CRD) {
	d := t.decision
	verb := VerbUpdate
	if d.Action == plan.ActionCreate {
		verb = VerbCreate
	}
	err := p.member.budget.Spend(ctx, t.desired.Size(), func() error {
		stored, err := p.member.write(ctx, d.Write)
		if err == nil {
			t.memory.journey.saw(stored.UID, t.desired.Digest(), stored.Generation)
		}
		return err
	})
	if err != nil {
		result.fail(fmt.Errorf("%s: %w", verb, err))
		return
	}
	result.Wrote, t.atStage = verb, true
	if d.Drifted {
		result.Repaired = t.culprit
		t.memory.reverts.repaired(t.culprit, time.Now())
	}
}

// write makes a write for real. It asks for metadata alone in return, which spares
// both sides the encoding of a schema that nobody reads.
func (m *Member) write(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) (*metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer := m.writeRequest(crd).SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json").Do(ctx)
	if err := answer.Error(); err != nil {
		return nil, err
	}
	body, _ := answer.Raw()
	stored := &metav1.PartialObjectMetadata{}
	return stored, json.Unmarshal(body, stored)
}

// rehearse returns what the server would store for a write.
func (m *Member) rehearse(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) (*apiextensionsv1.CustomResourceDefinition, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	trial := *crd
	if crd.ResourceVersion != "" {
		// One empty entry resets managedFields. That spares the server working out who
		// would own what, which nobody reads of a dry run.
		trial.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	stored := &apiextensionsv1.CustomResourceDefinition{}
	return stored, m.writeRequest(&trial).Param("dryRun", metav1.DryRunAll).Do(ctx).Into(stored)
}

// writeRequest creates a CRD or, if it has a resourceVersion, replaces that very
// version. Server-side apply would not do: it leaves fields that others own.
func (m *Member) writeRequest(crd *apiextensionsv1.CustomResourceDefinition) *rest.Request {
	req := m.raw.Post()
	if crd.ResourceVersion != "" {
		req = m.raw.Put().Name(crd.Name)
	}
	return req.UseProtobufAsDefault().Resource(crdResource.Resource).Param("fieldManager", stamp.FieldManager).Body(crd)
}

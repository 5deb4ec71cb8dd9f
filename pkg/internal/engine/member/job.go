package member

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

const (
	// handlerLag is how long API servers may take to act on a CRD's new spec.
	// Until then a version may be unserved, or be converted without the webhook.
	handlerLag = 2 * time.Second
	// conversionTimeout bounds a probe of a webhook that hangs.
	conversionTimeout = 10 * time.Second
	// atOnce is the Recheck of a CRD that has come to the end of a stage.
	atOnce = time.Millisecond

	aboutToProbe = "about to try the conversion webhook"
)

// work does the job that follows a CRD's write. It does not wait for time to
// pass: it says when to come back.
func (p *pass) work(ctx context.Context, t *task) {
	job := t.decision.Job
	if job.Kind == plan.JobNone || !t.atStage {
		return
	}
	result := *t.result
	if wait := t.memory.journey.untilQuiet(p.Settle); wait > 0 && (job.Kind == plan.JobFinish || job.Kind == plan.JobSettle) {
		result.Message += fmt.Sprintf(": waiting %s for requests in flight", p.Settle)
		result.Recheck = wait
	} else if lag := t.memory.journey.untilQuiet(min(handlerLag, p.Settle)); lag > 0 && job.Kind == plan.JobRewrite {
		// A server that still goes by the former spec would prune by the former schemas.
		result.Recheck = lag
	} else if err := p.doJob(ctx, t, &result); objects.ConversionFailed(err) {
		result.State, result.Message = v1alpha1.StateHeld, "waiting for the conversion webhook, which fails"
	} else if err != nil {
		result.fail(fmt.Errorf("%s: %w", result.Message, err))
		result.Established = true // Whatever went wrong with its objects, the CRD is served.
	}
	p.update(t, func(crd *CRD) { *crd = result })
}

func (p *pass) doJob(ctx context.Context, t *task, result *CRD) error {
	if t.decision.Job.Kind == plan.JobSettle {
		result.Recheck = atOnce
		return nil
	}
	live, err := p.readAtStage(ctx, t)
	if err != nil {
		return err
	}
	if t.decision.Job.Kind == plan.JobProbe {
		err = p.probeConversion(ctx, t, live, result)
	} else {
		err = p.migrate(ctx, t, live, result)
	}
	if lag := t.memory.journey.untilQuiet(handlerLag); apierrors.IsNotFound(err) && lag > 0 {
		result.Recheck, err = min(lag, 100*time.Millisecond), nil
	}
	return err
}

// readAtStage reads the CRD, and fails unless its spec is the one that the job is for.
func (p *pass) readAtStage(ctx context.Context, t *task) (*apiextensionsv1.CustomResourceDefinition, error) {
	live, err := p.member.read(ctx, t.desired.Name())
	if j := &t.memory.journey; err == nil && (live == nil || live.UID != j.uid || live.Generation != j.generation) {
		return nil, apierrors.NewConflict(crdResource.GroupResource(), t.desired.Name(), errors.New("its spec has changed"))
	}
	return live, err
}

// probeConversion finds out whether the storage version can switch. With the
// webhook down, that would make every object unwritable.
func (p *pass) probeConversion(ctx context.Context, t *task, live *apiextensionsv1.CustomResourceDefinition, result *CRD) error {
	ctx, cancel := context.WithTimeout(ctx, conversionTimeout)
	defer cancel()
	job, j, kind := t.decision.Job, &t.memory.journey, p.member.objectsOf(live)
	// An object may be stored in either version, so one of the two reads converts it.
	count, err := kind.Count(ctx, job.Old[0])
	if err == nil && count > 0 {
		if lag := j.untilQuiet(handlerLag); lag > 0 {
			result.State, result.Message, result.Recheck = v1alpha1.StateProgressing, aboutToProbe, lag
			return nil
		}
		_, err = kind.Count(ctx, job.Storage)
	}
	switch {
	case err == nil:
		j.facts.Converts = true
		result.State, result.Message, result.Recheck = v1alpha1.StateMigrating, "switching storage to "+job.Storage, atOnce
		return nil
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return err
	}
	j.webhookFailed, result.State = true, v1alpha1.StateHeld
	result.Message = fmt.Sprintf("storage stays at %s until the conversion webhook works", strings.Join(job.Old, ", "))
	return nil
}

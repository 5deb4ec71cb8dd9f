package member

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/migrate"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// migrate makes one pass over a CRD's objects, and acts on its outcome.
func (p *pass) migrate(ctx context.Context, t *task, live *apiextensionsv1.CustomResourceDefinition, result *CRD) error {
	job, facts := t.decision.Job, &t.memory.journey.facts
	pass := p.objectPass(t, live)
	outcome, err := pass.Run(ctx)
	if len(outcome.Blockers) > 0 {
		*facts = plan.Facts{}
		result.State, result.Message = v1alpha1.StateBlocked, outcome.Blockers[0].Message
		result.Findings = slices.Concat(outcome.Blockers, result.Findings)
		// Not even a newer revision may cut this short.
		return p.switchBack(p.life, t)
	}
	if err != nil {
		return err
	}
	reopen := outcome.NeedsOld && !facts.NeedsOld && len(pass.Fallback) < len(job.Old)
	facts.NeedsOld = facts.NeedsOld || outcome.NeedsOld
	switch {
	case outcome.Failed > 0 && reopen:
		facts.Rewritten = false
	case outcome.Failed > 0:
		return failure{fmt.Errorf("%s cannot be rewritten (%s)", excerpt.Count(outcome.Failed, "object"), strings.Join(outcome.Examples, "; "))}
	case job.Kind == plan.JobFinish:
		if err := p.trim(ctx, t); err != nil {
			return fmt.Errorf("trimming status.storedVersions: %w", err)
		}
	default:
		facts.Rewritten = true
	}
	result.Recheck = atOnce
	return nil
}

func (p *pass) objectPass(t *task, live *apiextensionsv1.CustomResourceDefinition) migrate.Pass {
	job, comparison := t.decision.Job, plan.Compare(live, t.desired)
	pass := migrate.Pass{
		Kind: p.member.objectsOf(live), Storage: job.Storage, Reencode: job.Reencode, Retiring: job.Retiring,
		Converted: live.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter,
		Judge:     job.Judge,
		Blockers: func(obj *unstructured.Unstructured) []v1alpha1.Finding {
			return slices.DeleteFunc(compat.Decide(comparison.Losses(obj), p.Policy.Upgrade, p.Waivers), func(f v1alpha1.Finding) bool {
				return f.Severity != v1alpha1.SeverityBlocker
			})
		},
		Progress: func(progress v1alpha1.MigrationProgress) {
			p.update(t, func(crd *CRD) { crd.Migration = &progress })
			p.report()
		},
	}
	pass.Kind.Budget = p.member.budget

	fits := map[string]func(*unstructured.Unstructured) bool{}
	for _, version := range job.Old {
		if apihelpers.HasServedCRDVersion(live, version) {
			pass.Fallback, fits[version] = append(pass.Fallback, version), fitsBack(live, version)
		}
	}
	pass.Fits = func(obj *unstructured.Unstructured, version string) bool { return fits[version](obj) }
	return pass
}

// fitsBack returns a test of whether an object survives a write through an old
// version. That is a migration backwards, and is judged as one. Few passes ever ask.
func fitsBack(live *apiextensionsv1.CustomResourceDefinition, version string) func(*unstructured.Unstructured) bool {
	compare := sync.OnceValues(func() (*compat.Comparison, error) {
		back, err := manifest.New(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: live.Name}, Spec: plan.WithStorage(live.Spec, version)})
		if err != nil {
			return nil, err
		}
		return compat.Compare(live, back.CRDs()[0]), nil
	})
	return func(obj *unstructured.Unstructured) bool {
		comparison, err := compare()
		return err == nil && !slices.ContainsFunc(comparison.Losses(obj), func(f v1alpha1.Finding) bool {
			return f.Severity == v1alpha1.SeverityBlocker || strings.HasPrefix(f.Path, ".status")
		})
	}
}

// trim records that every object is in the storage version. The lock, with the
// generation checked under it, keeps it from vouching for a spec that the last
// pass did not see.
func (p *pass) trim(ctx context.Context, t *task) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	only := []string{t.decision.Job.Storage}
	live, err := p.readAtStage(ctx, t)
	if err != nil {
		return err
	}
	live.Status.StoredVersions = only
	if _, err := p.member.crds.UpdateStatus(ctx, live, metav1.UpdateOptions{FieldManager: stamp.FieldManager}); err != nil {
		return err
	}
	if live, err = p.readAtStage(ctx, t); err == nil && !slices.Equal(live.Status.StoredVersions, only) {
		return failure{errors.New("the server took the write, but still lists " + strings.Join(live.Status.StoredVersions, ", "))}
	}
	return err
}

func (p *pass) switchBack(ctx context.Context, t *task) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := p.member.read(ctx, t.desired.Name())
		if err != nil || live == nil {
			return err
		}
		if write := plan.SwitchBack(live); write != nil {
			_, err = p.member.write(ctx, write)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("switching storage back, as an object would lose a field: %w", err)
	}
	return nil
}

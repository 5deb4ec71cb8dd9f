package member

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/time/rate"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/migrate"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// editable reaches a CRD's objects for work that holds no share of the budget.
func (m *Member) editable(live *apiextensionsv1.CustomResourceDefinition) migrate.Objects {
	o := migrate.Objects{Kind: m.objectsOf(live), CRD: live}
	o.Kind.Budget = m.budget
	spec := specVersionOf(&live.ObjectMeta)
	o.Kind.Verify = func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		now, err := m.CRDMetadata().Get(ctx, spec.name, metav1.GetOptions{})
		if err == nil && specVersionOf(&now.ObjectMeta) != spec {
			return errRespecified
		}
		return err
	}
	return o
}

// convertible returns the objects of a spec, paced for a step.
func (s *Syncer) convertible(ctx context.Context, spec specVersion, step plan.Convert) (migrate.Objects, error) {
	live, err := s.member.reread(ctx, spec)
	if err != nil {
		return migrate.Objects{}, err
	}
	o := s.member.editable(live)
	if step.Rate > 0 {
		s.changes.SetLimit(rate.Limit(step.Rate))
		o.Pace = s.changes
	}
	return o, nil
}

func (s *Syncer) tryConversion(ctx context.Context, j *job, step plan.TryConversion, before plan.Progress) (plan.Progress, error) {
	objects, err := s.convertible(ctx, j.spec, step.Convert)
	if err != nil {
		return before, err
	}
	objects.Progress = s.progressOf(j)
	if before.Refused, err = objects.Try(ctx, step.Convert); err != nil || len(before.Refused) > 0 {
		return before, err
	}
	return step.After(before), nil
}

func (s *Syncer) convert(ctx context.Context, j *job, step plan.Convert, before plan.Progress) (plan.Progress, error) {
	objects, err := s.convertible(ctx, j.spec, step)
	if err != nil {
		return before, err
	}
	objects.Progress = s.progressOf(j)
	failures, err := objects.Convert(ctx, step)
	if err == nil && len(failures) > 0 {
		err = unconverted(failures)
	}
	return step.After(before), err
}

func unconverted(failures []plan.Failure) error {
	words := make([]string, len(failures))
	for i, f := range failures {
		words[i] = f.String()
	}
	return failure{errors.New(strings.Join(words, "; "))}
}

// Restore puts back or discards the values that a CRD's objects have saved.
func (m *Member) Restore(ctx context.Context, name string, how migrate.Restoration) (migrate.Restored, error) {
	live, err := m.read(ctx, name)
	switch {
	case err != nil:
		return migrate.Restored{}, err
	case live == nil:
		return migrate.Restored{}, errors.New("the cluster has no such CRD")
	case stamp.Read(&live.ObjectMeta).Converting != nil && !how.DryRun:
		return migrate.Restored{}, errors.New("a conversion is under way, and needs the saved values; finish it, or go back")
	}
	restored, err := m.editable(live).Restore(ctx, how)
	if err == nil && len(restored.Failures) > 0 {
		err = unconverted(restored.Failures)
	}
	return restored, err
}

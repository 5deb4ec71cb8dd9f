package e2e

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// A check says what is not yet, or no longer, as it should be.
type check = func() error

func all(checks []check) check {
	return func() error {
		for _, c := range checks {
			if err := c(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (f *fleet) eventually(checks ...check) {
	f.t.Helper()
	harness.Eventually(f.t, all(checks))
}

// eventuallyWhile is like eventually, and fails as soon as invariant does not hold.
func (f *fleet) eventuallyWhile(invariant check, checks ...check) {
	f.t.Helper()
	var broken error
	f.eventually(func() error {
		err := all(checks)()
		if broken = invariant(); broken != nil {
			return nil
		}
		return err
	})
	must(f.t, broken)
}

func (f *fleet) consistently(checks ...check) {
	f.t.Helper()
	harness.Consistently(f.t, quiet, all(checks))
}

func (f *fleet) now(checks ...check) {
	f.t.Helper()
	must(f.t, all(checks)())
}

// inspect reads an object afresh and has it judged.
func inspect[T client.Object](f *fleet, server *harness.Server, object T, judge func(T) error) check {
	return func() error {
		fresh := object.DeepCopyObject().(T)
		if err := server.Client.Get(f.t.Context(), client.ObjectKeyFromObject(object), fresh); err != nil {
			return err
		}
		if err := judge(fresh); err != nil {
			return fmt.Errorf("%s: %w", object.GetName(), err)
		}
		return nil
	}
}

func (f *fleet) gone(server *harness.Server, object client.Object) check {
	exists := inspect(f, server, object, func(client.Object) error { return errors.New("exists") })
	return func() error {
		if err := exists(); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
}

// hasCondition accepts any reason if reason is "".
func hasCondition(conditions []metav1.Condition, kind string, status metav1.ConditionStatus, reason string) error {
	c := meta.FindStatusCondition(conditions, kind)
	if c == nil || c.Status != status || reason != "" && c.Reason != reason {
		return fmt.Errorf("want %s=%s %s, have %+v", kind, status, reason, conditions)
	}
	return nil
}

func (s *set) status(judge func(v1alpha1.CRDSetStatus) error) check {
	return inspect(s.fleet, s.cluster, s.object(), func(o *v1alpha1.CRDSet) error {
		if o.Status.ObservedGeneration != o.Generation {
			return fmt.Errorf("status describes generation %d of %d", o.Status.ObservedGeneration, o.Generation)
		}
		return judge(o.Status)
	})
}

func (s *set) at(origin string) check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		if status.Revision == nil || status.Revision.Origin != origin {
			return fmt.Errorf("revision is %+v, want origin %s; conditions: %+v", status.Revision, origin, status.Conditions)
		}
		return nil
	})
}

// ready holds once the newest commit is on every member.
func (s *set) ready() check {
	return all([]check{s.at(s.head), s.status(func(status v1alpha1.CRDSetStatus) error {
		return hasCondition(status.Conditions, v1alpha1.ConditionReady, metav1.ConditionTrue, string(v1alpha1.StateSynced))
	})})
}

// notReady holds while Ready is False or Unknown, for one of the reasons if any are given.
func (s *set) notReady(reasons ...string) check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		if c == nil || c.Status == metav1.ConditionTrue || len(reasons) > 0 && !slices.Contains(reasons, c.Reason) {
			return fmt.Errorf("want not Ready %v, have %+v", reasons, c)
		}
		return nil
	})
}

// established holds while every member serves the set's CRDs, whatever is left to do.
func (s *set) established() check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		return hasCondition(status.Conditions, v1alpha1.ConditionEstablished, metav1.ConditionTrue, "")
	})
}

func (s *set) counts(want v1alpha1.ClusterCounts) check {
	return s.status(func(status v1alpha1.CRDSetStatus) error {
		if diff := cmp.Diff(&want, status.Clusters); diff != "" {
			return fmt.Errorf("clusters (-want +got):\n%s%+v", diff, status.Problems)
		}
		return nil
	})
}

// none holds while the server has seen no matching request.
func (f *fleet) none(server *harness.Server, filter harness.Filter) check {
	return func() error {
		if requests := server.Requests(f.t, filter); len(requests) > 0 {
			return fmt.Errorf("unexpected requests: %v", requests)
		}
		return nil
	}
}

// metric holds while the series with these label names and values add up to at least least.
func (f *fleet) metric(least float64, name string, labels ...string) check {
	return func() error {
		series := f.Metrics(f.t).Named(name)
		for pair := range slices.Chunk(labels, 2) {
			series = series.With(pair[0], pair[1])
		}
		if len(series) == 0 || series.Sum() < least {
			return fmt.Errorf("%s%v is %v, want at least %v", name, labels, series, least)
		}
		return nil
	}
}

// announced holds once the named object has an Event with that reason.
func (f *fleet) announced(object, reason string) check {
	return func() error {
		var events corev1.EventList
		err := f.cluster.Client.List(f.t.Context(), &events, client.MatchingFields{"involvedObject.name": object, "reason": reason})
		if err == nil && len(events.Items) == 0 {
			return fmt.Errorf("%s has no event %s", object, reason)
		}
		return err
	}
}

package clusters

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// behindSince returns since when a cluster has not been Synced at the set's
// newest revision, or nil if it is not behind.
func behindSince(d duty, previous *v1alpha1.SetStatus, state v1alpha1.State) *metav1.Time {
	switch {
	case d.leaving, state == v1alpha1.StateSynced:
		return nil
	case previous == nil:
	case previous.BehindSince != nil:
		return previous.BehindSince
	case d.newest != nil && d.newest.Digest != previous.Revision:
		return d.newest.Time.DeepCopy()
	case state == v1alpha1.StateUnknown:
		return nil // It was up to date when last seen, and has missed nothing.
	}
	return new(metav1.Now().Rfc3339Copy())
}

// arrived reports whether a cluster has just caught up with a revision that it
// has lacked from the start. One that joined or drifted later says nothing of
// how long the revision took.
func arrived(d duty, previous, entry *v1alpha1.SetStatus) bool {
	return d.newest != nil && previous != nil && entry != nil &&
		entry.State == v1alpha1.StateSynced && entry.Revision == d.newest.Digest &&
		previous.BehindSince != nil && !previous.BehindSince.After(d.newest.Time.Time)
}

func (r *Controller) recordArrivals(duties []duty, before, after *v1alpha1.ManagedClusterStatus) {
	for _, d := range duties {
		if d.leaving {
			continue
		}
		// The series exists before the first arrival, or increase() would miss that one.
		arrivals := r.Metrics.Arrivals(d.Set.Set)
		if arrived(d, before.Set(d.Set.Set), after.Set(d.Set.Set)) {
			// The revision's time may come from another machine's clock.
			arrivals.Observe(max(0, time.Since(d.newest.Time.Time).Seconds()))
		}
	}
}

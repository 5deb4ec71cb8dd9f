package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
)

// recordTimeout keeps the checks that a revision has passed from growing stale.
const recordTimeout = 30 * time.Second

var errNotRecorded = errors.New("the hub has not recorded the revision in the cluster's status, so it is not written yet")

// Record is what the hub has stored about a member. A worker does nothing that a
// process which knew only the record would get wrong, so it can die at any instant.
type Record struct {
	// ClusterID is the cluster that this name holds, and no other name does. The
	// worker works on that one only.
	ClusterID string `json:"clusterID,omitempty"`
	// Applied has each set's appliedRevision. The worker begins to write no other.
	Applied map[string]Applied `json:"applied,omitempty"`
	// Guard is what the last probe of the guard has found.
	Guard guard.Effect `json:"guard,omitempty"`
}

// Applied is a revision, and the variant of it, that a member has begun to write.
type Applied struct {
	Revision string `json:"revision,omitempty"`
	Variant  string `json:"variant,omitempty"`
}

// begin asks the hub to record an assignment's revision as the member's own, and
// returns once it has. Otherwise a successor would hold the member to the revision
// before, and so take it back.
func (w *worker) begin(ctx context.Context, a Assignment) error {
	if a.Bundle == nil {
		return nil
	}
	timeout := time.After(recordTimeout)
	for {
		w.mu.Lock()
		if err := ctx.Err(); err != nil {
			w.mu.Unlock()
			return err
		}
		w.noteApplied(a)
		recorded, changed, silent := w.record.Applied[a.Set.Set] == a.applied(), w.recordChanged, w.waitedFor == w.recordChanged
		w.mu.Unlock()
		if recorded {
			return nil
		} else if silent {
			return errNotRecorded // Waiting again would only hold up repairs.
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-timeout:
			w.mu.Lock()
			w.waitedFor = changed
			w.mu.Unlock()
			return errNotRecorded
		}
	}
}

// noteApplied reports a revision as the member's own, unless the set has been given
// another meanwhile. The caller holds w.mu.
func (w *worker) noteApplied(a Assignment) {
	set, revision := a.Set.Set, a.applied()
	if a.Bundle == nil || w.assignments[set].applied() != revision || w.report.Applied[set] == revision {
		return
	}
	if w.report.Applied == nil {
		w.report.Applied = map[string]Applied{}
	}
	w.report.Applied[set] = revision
	w.fleet.listener.ReportChanged(w.name, true)
}

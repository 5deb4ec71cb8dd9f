package fleet

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/bearer"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet/budget"
	"github.com/crdfleet/crdfleet/pkg/internal/reconnect"
)

// worker keeps one member connected, and holds what the hub and the member's
// session have to say to each other.
type worker struct {
	fleet   *Fleet
	name    string
	stop    context.CancelFunc
	account *budget.Account
	// reassigned wakes the session.
	reassigned chan struct{}
	// swapped tells it of a new token.
	swapped chan struct{}

	mu         sync.Mutex
	target     Target
	dropTarget context.CancelFunc
	// token is what the clients for the target send.
	token       *bearer.Token
	assignments map[string]Assignment
	record      Record
	// recordChanged is closed, and replaced, with each record.
	recordChanged chan struct{}
	// waitedFor is the one that a pass has last given up on.
	waitedFor chan struct{}
	report    Report
}

func newWorker(f *Fleet, name string, target Target, stop context.CancelFunc) *worker {
	return &worker{
		fleet: f, name: name, stop: stop, account: f.budget.NewAccount(),
		reassigned: make(chan struct{}, 1), swapped: make(chan struct{}, 1),
		target: target, dropTarget: func() {}, recordChanged: make(chan struct{}),
		report: Report{Connection: target.Refusal},
	}
}

func (w *worker) run(ctx context.Context) {
	for ctx.Err() == nil {
		w.mu.Lock()
		targetCtx, drop := context.WithCancel(ctx)
		w.dropTarget = drop
		cfg := w.target.Config
		if cfg != nil {
			cfg, w.token = bearer.Swappable(cfg)
		}
		w.mu.Unlock()

		if cfg != nil {
			w.stayConnected(targetCtx, cfg)
		}
		<-targetCtx.Done()
	}
}

// stayConnected runs one session after another until ctx ends.
func (w *worker) stayConnected(ctx context.Context, cfg *rest.Config) {
	reconnect.Loop(ctx, 3*w.fleet.intervals.Probe, func() <-chan struct{} {
		down, relieved := w.connect(ctx, cfg)
		w.setConnection(ctx, down)
		return relieved
	})
}

// connect runs one session, and says why it ended or could not begin. For a
// duplicate, the channel closes when the other name lets go of the cluster.
func (w *worker) connect(ctx context.Context, cfg *rest.Config) (Connection, <-chan struct{}) {
	m, err := member.Connect(cfg, w.account)
	if err != nil {
		return Connection{Reason: v1alpha1.ReasonInvalidKubeconfig, Message: steady(err)}, nil
	}
	defer m.Close()
	m.Name = w.name

	version, err := m.Probe(ctx)
	if err != nil {
		return diagnose(cfg, err), nil
	}
	id, err := m.Identify(ctx)
	if err != nil {
		return diagnose(cfg, err), nil
	}
	if held := w.fleet.identities.take(ctx, w.name, id); held.name != w.name {
		return DuplicateOf(held.name), held.released
	}
	up := Connection{Reason: v1alpha1.ReasonConnected, KubernetesVersion: version, ClusterID: clusterID(id), Address: id.Address}
	w.setConnection(ctx, up)
	if err := newSession(w, m, up).run(ctx); !errors.Is(err, errNewIdentity) {
		return diagnose(cfg, err), nil
	}
	return Connection{}, nil
}

func clusterID(id member.Identity) string { return excerpt.Text(id.ID, 64) }

// retarget starts afresh, unless all that is new is the token of a member that is at work.
func (w *worker) retarget(target Target) {
	w.mu.Lock()
	defer w.mu.Unlock()
	same := target.Fingerprint == w.target.Fingerprint && target.Refusal == w.target.Refusal
	switch {
	case same && target.token() == w.target.token():
	case same && w.report.Connection.Up():
		w.token.Swap(target.token())
		signal(w.swapped)
	default:
		w.report = Report{Connection: target.Refusal}
		w.dropTarget()
	}
	w.target = target
}

func signal(pending chan<- struct{}) {
	select {
	case pending <- struct{}{}:
	default:
	}
}

func (w *worker) assign(record Record, assignments []Assignment) {
	byName := make(map[string]Assignment, len(assignments))
	for _, a := range assignments {
		byName[a.Set.Set] = a
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.assignments, w.record = byName, record
	close(w.recordChanged)
	w.recordChanged = make(chan struct{})
	signal(w.reassigned)
}

// takeAssignments returns the assignments and the record, and forgets the results of
// sets that have none. There are none for a cluster other than the one on record. The map is
// never changed.
func (w *worker) takeAssignments() (map[string]Assignment, Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.report.Sets, func(set string, _ v1alpha1.SetStatus) bool {
		_, assigned := w.assignments[set]
		return !assigned
	})
	maps.DeleteFunc(w.report.Applied, func(set string, _ Applied) bool {
		_, assigned := w.assignments[set]
		return !assigned
	})
	if w.record.ClusterID != w.report.Connection.ClusterID {
		return nil, Record{}
	}
	return w.assignments, w.record
}

func (w *worker) currentReport() Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Report{Connection: w.report.Connection, Sets: maps.Clone(w.report.Sets), Applied: maps.Clone(w.report.Applied), Guard: w.report.Guard}
}

// setConnection, like setResult, drops news about a target that has been
// replaced, which is when ctx has ended.
func (w *worker) setConnection(ctx context.Context, c Connection) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The words of a network error vary from try to try, which is not news.
	last := w.report.Connection
	stillUnreachable := c.Reason == v1alpha1.ReasonUnreachable && last.Reason == v1alpha1.ReasonUnreachable
	if ctx.Err() != nil || c == last || stillUnreachable {
		return
	}
	w.report.Connection = c
	if !c.Up() {
		w.report = Report{Connection: c}
	}
	w.fleet.listener.ReportChanged(w.name, true)
}

func (w *worker) setResult(ctx context.Context, a Assignment, result member.Result) {
	status := setStatus(a, result)
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	// A member that is found to have a revision must not be repaired to an earlier one.
	// But merely looking at one that has had none gives it no way around its wave.
	if status.State == v1alpha1.StateSynced && (!a.ReadOnly || w.record.Applied[status.Name].Revision != "") {
		w.noteApplied(a)
	}
	if equality.Semantic.DeepEqual(status, w.report.Sets[status.Name]) {
		return
	}
	if w.report.Sets == nil {
		w.report.Sets = map[string]v1alpha1.SetStatus{}
	}
	w.report.Sets[status.Name] = status
	w.fleet.listener.ReportChanged(w.name, status.State != v1alpha1.StateProgressing && status.State != v1alpha1.StateMigrating)
}

func (w *worker) passFinished(set string, result member.Result, took time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, assigned := w.assignments[set]; assigned {
		w.fleet.listener.PassFinished(w.name, newPass(set, result, took))
	}
}

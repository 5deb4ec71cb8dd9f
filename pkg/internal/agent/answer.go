package agent

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
)

// How long news waits for more: that which is final, and that which will be overtaken.
const finalDelay, interimDelay = 100 * time.Millisecond, 2 * time.Second

// idleAfter is how long an agent has had no news when it counts as idle.
const idleAfter = 10 * time.Second

// answer writes the agent's report, and renews its Lease. The Lease vouches for the
// report, so it is renewed only while the hub has the latest.
type answer struct {
	hub  *hubLink
	wake chan struct{}

	mu    sync.Mutex
	fleet *fleet.Fleet
	work  wire.Work
	// assignment is the one that the hub has. A new one has no report.
	assignment types.UID
	// trouble is why the assignment cannot be taken up.
	trouble   string
	passes    []wire.Pass
	inventory json.RawMessage
	// due is when to report, and zero while there is no news.
	due time.Time
}

func newAnswer(hub *hubLink) *answer { return &answer{hub: hub, wake: make(chan struct{}, 1)} }

// change makes one under the lock, and has it reported within delay.
func (a *answer) change(delay time.Duration, apply func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	apply()
	if due := time.Now().Add(delay); a.due.IsZero() || due.Before(a.due) {
		a.due = due
		signal(a.wake)
	}
}

func (a *answer) follow(f *fleet.Fleet, work wire.Work) {
	a.change(finalDelay, func() { a.fleet, a.work = f, work })
}

func (a *answer) addressTo(assignment types.UID) {
	a.change(finalDelay, func() { a.assignment = assignment })
}

// setTrouble leaves out a cluster that does not answer: the Lease tells of the one, and
// the worker of the other.
func (a *answer) setTrouble(err error) {
	trouble := ""
	if _, transport := errors.AsType[net.Error](err); err != nil && !transport {
		trouble = err.Error()
	}
	a.change(finalDelay, func() { a.trouble = trouble })
}

func (a *answer) setInventory(inventory json.RawMessage) {
	a.change(interimDelay, func() { a.inventory = inventory })
}

// ReportChanged implements [fleet.Listener].
func (a *answer) ReportChanged(_ string, final bool) {
	if final {
		a.change(finalDelay, func() {})
	} else {
		a.change(interimDelay, func() {})
	}
}

// PassFinished implements [fleet.Listener]. A pass that changed nothing is worth no write.
func (a *answer) PassFinished(_ string, pass fleet.Pass) {
	a.mu.Lock()
	var last wire.Pass
	number := time.Now().UnixNano()
	for _, earlier := range a.passes {
		if number = max(number, earlier.Number+1); earlier.Set == pass.Set {
			last = earlier
		}
	}
	a.mu.Unlock()
	if len(pass.Writes) > 0 || !maps.Equal(pass.Stages, last.Stages) {
		a.change(interimDelay, func() {
			a.passes = append(slices.Clone(a.passes[max(0, len(a.passes)+1-wire.MaxPasses):]), wire.Pass{Pass: pass, Number: number})
		})
	}
}

// letter is a report, and what it is sent to.
type letter struct {
	assignment types.UID
	text       string
}

// compose returns the report as it stands. The worker is asked without the lock, since
// it calls the listener under its own.
func (a *answer) compose() (letter, wire.Work) {
	a.mu.Lock()
	f, work, assignment, trouble := a.fleet, a.work, a.assignment, a.trouble
	report := wire.Report{Inventory: a.inventory, Passes: a.passes}
	a.due = time.Time{}
	a.mu.Unlock()
	if f == nil {
		return letter{}, work
	}
	report.Report, _ = f.Report(a.hub.cluster)
	if trouble != "" && !report.Connection.Down() {
		report.Report = fleet.Report{Connection: fleet.Connection{Reason: v1alpha1.ReasonAgentFailing, Message: trouble}}
	}
	return letter{assignment, report.Encode()}, work
}

func (a *answer) run(ctx context.Context) {
	var sent letter
	// renewal is when the Lease is due, and pause when the next try is after a failure.
	var renewal, pause time.Time
	// An idle agent allocates too little for the collector to give back what its last work took.
	idle := time.AfterFunc(idleAfter, debug.FreeOSMemory)
	defer idle.Stop()
	for failure := (recurring{what: "Cannot answer the hub"}); a.await(ctx, renewal, pause); {
		next, work := a.compose()
		if next.assignment == "" {
			renewal = time.Time{} // There is no work, or the hub has not been heard from.
			continue
		}
		var err error
		if next != sent {
			sent, err = next, a.hub.report(ctx, next.text)
			idle.Reset(idleAfter)
		}
		if err == nil && !time.Now().Before(renewal) {
			renewal, err = time.Now().Add(work.Intervals.Probe), a.hub.renew(ctx, work)
		}
		if failure.note(ctx, err); err != nil {
			sent, renewal, pause = letter{}, time.Now(), time.Now().Add(retryPause)
		}
	}
}

// await returns once there is news or the Lease is due, and false once ctx has ended.
func (a *answer) await(ctx context.Context, renewal, pause time.Time) bool {
	for {
		a.mu.Lock()
		due := a.due
		a.mu.Unlock()
		if due.IsZero() || !renewal.IsZero() && renewal.Before(due) {
			due = renewal
		}
		var timer <-chan time.Time
		if !due.IsZero() {
			timer = time.After(max(time.Until(due), time.Until(pause)))
		}
		select {
		case <-ctx.Done():
			return false
		case <-timer:
			return true
		case <-a.wake:
		}
	}
}

// Package agent runs a member's worker on the member. It only dials out, to the hub's
// API server, where it follows its Assignment and answers with a report and a Lease.
package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	// retryPause is the wait after a request that failed.
	retryPause = 2 * time.Second
	// takeTimeout bounds the fetching and keeping of an assignment's revisions.
	takeTimeout = 5 * time.Minute
)

// Options say who an agent is.
type Options struct {
	// Cluster is the member's name on the hub.
	Cluster string
	// Namespace is where on the member it keeps its work.
	Namespace   string
	Hub, Member *rest.Config
	// HubSecret names the Secret in Namespace that Hub comes from, if its token is to be renewed.
	HubSecret string
}

type agent struct {
	Options
	hub    *hubLink
	kept   *keep
	answer *answer
	census *census

	// text is the work in hand, and fleet has its one worker. Both are zero while there is none.
	text      string
	fleet     *fleet.Fleet
	intervals fleet.Intervals
	// stopCensus ends the one that runs beside the worker, and waits for it.
	stopCensus func()
}

// Run works until ctx ends. Neither cluster has to be up when it begins.
func Run(ctx context.Context, opts Options) error {
	if opts.HubSecret != "" {
		return runRenewing(ctx, opts)
	}
	return run(ctx, opts)
}

func run(ctx context.Context, opts Options) error {
	hub, err := newHubLink(opts.Hub, opts.Cluster)
	if err != nil {
		return fmt.Errorf("making a client for the hub: %w", err)
	}
	kept, err := newKeep(opts.Member, opts.Namespace, opts.Cluster)
	if err != nil {
		return fmt.Errorf("making a client for the member: %w", err)
	}
	census, err := newCensus(opts.Member)
	if err != nil {
		return fmt.Errorf("making a client for the member: %w", err)
	}
	a := &agent{Options: opts, hub: hub, kept: kept, answer: newAnswer(hub), census: census}
	defer a.stopWorker()

	changed := make(chan struct{}, 1)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() { hub.follow(ctx, func() { signal(changed) }) })
	helpers.Go(func() { a.answer.run(ctx) })

	for failure := (recurring{what: "Cannot take up the assignment"}); ; {
		var retry <-chan time.Time
		err := a.refresh(ctx)
		if failure.note(ctx, err); err != nil {
			retry = time.After(retryPause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-retry:
		}
	}
}

// refresh takes up the hub's assignment. While the hub is away, the work in hand goes
// on, or else that which was kept on the member.
func (a *agent) refresh(ctx context.Context) error {
	assignment, err := a.hub.assignment(ctx)
	// A 404 that is not the API server's own comes from a gateway that has lost the hub.
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		a.stopWorker()
		return a.kept.discard(ctx)
	}
	if err == nil {
		a.answer.addressTo(assignment.UID)
		err = a.take(ctx, assignment.Spec.Work)
		a.answer.setTrouble(err)
	}
	if err != nil && a.text == "" {
		text, unread := a.kept.work(ctx)
		if text != "" {
			unread = a.take(ctx, text)
		}
		err = errors.Join(err, unread)
	}
	return err
}

// take keeps work on the member before the worker gets it. Otherwise a restart could
// go back to a revision that the member has left.
func (a *agent) take(life context.Context, text string) error {
	if text == a.text {
		return nil
	}
	work, err := wire.DecodeWork(text)
	if err != nil {
		return err
	}
	a.startWorker(life, work)

	ctx, cancel := context.WithTimeout(life, takeTimeout)
	defer cancel()
	var digests []string
	assignments, err := work.Assignments(func(set wire.Set, digest string) (*manifest.Bundle, error) {
		digests = append(digests, digest)
		return a.kept.revision(ctx, digest, func() (*manifest.Bundle, error) { return a.hub.revision(ctx, work.Namespace, set, digest) })
	})
	if err == nil {
		err = a.kept.put(ctx, text, digests)
	}
	if err != nil {
		return err
	}
	a.text = text
	a.fleet.Assign(a.Cluster, work.Record, assignments)
	logr.FromContextOrDiscard(ctx).V(1).Info("Took up the assignment", "revisions", digests)
	return nil
}

// startWorker comes before the work is in hand, so that a member which cannot keep it
// is reported on all the same.
func (a *agent) startWorker(ctx context.Context, work wire.Work) {
	if a.fleet == nil || a.intervals != work.Intervals {
		a.stopWorker()
		a.fleet, a.intervals = fleet.New(ctx, work.Intervals, a.answer), work.Intervals
		a.fleet.Connect(a.Cluster, fleet.Target{Config: a.Member})
		a.stopCensus = a.census.start(ctx, a.answer.setInventory)
	}
	a.answer.follow(a.fleet, work)
}

func (a *agent) stopWorker() {
	if a.fleet != nil {
		a.answer.follow(nil, wire.Work{})
		a.fleet.Stop()
		a.stopCensus()
		a.answer.setInventory(nil)
	}
	a.fleet, a.text = nil, ""
}

func signal(pending chan<- struct{}) {
	select {
	case pending <- struct{}{}:
	default:
	}
}

// recurring logs a failure once a minute for as long as it lasts.
type recurring struct {
	what   string
	logged time.Time
}

func (r *recurring) note(ctx context.Context, err error) {
	if err == nil {
		r.logged = time.Time{}
	} else if ctx.Err() == nil && time.Since(r.logged) > time.Minute {
		r.logged = time.Now()
		logr.FromContextOrDiscard(ctx).Error(err, r.what)
	}
}

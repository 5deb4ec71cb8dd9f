package member

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// parallelCRDs is how many CRDs of one set are read or written at a time.
const parallelCRDs = 4

// Request says what a pass is to achieve.
type Request struct {
	plan.Set
	// Bundle is the revision. With none, and Prune, the set lets go of the member.
	Bundle *manifest.Bundle
	// Last, if set, is the revision that the member had before. It is kept in repair
	// for as long as Bundle cannot be written.
	Last *Revision
	// ReadOnly checks everything and writes nothing.
	ReadOnly bool
	// Settle is how long requests in flight may still act on a CRD's former spec.
	Settle time.Duration
	// SkipObjects writes CRDs as far as bridges, and leaves their objects to a later pass.
	SkipObjects bool
	// Explain adds to each CRD's result how the revision differs from the live CRD.
	Explain bool
	// Prune lets go of the set's CRDs that are not in Bundle.
	Prune bool
	// Current, if set, ends when the request is superseded, and the pass then ends
	// early. Writes that have begun are finished first, so that the member is not
	// left with half a revision. It has to be derived from the pass's context.
	Current context.Context
	// Begins, if set, is called once the revision has passed its checks, before
	// the first write. It may block, and its error keeps the writes back.
	Begins func(context.Context) error
	// Progress, if set, hears how the pass is getting on. Calls do not overlap.
	Progress func(Result)
}

// Revision is one content of a set.
type Revision struct {
	Bundle              *manifest.Bundle
	Origin, ChangeCause string
}

// Syncer runs the passes of one set on one member, one at a time.
type Syncer struct {
	member   *Member
	memories map[string]*memory
	last     v1alpha1.State
	pacer    pacer
}

// NewSyncer returns a Syncer that remembers nothing yet.
func (m *Member) NewSyncer() *Syncer {
	return &Syncer{member: m}
}

// pass is one round of observe, plan and execute.
type pass struct {
	*Syncer
	Request
	// life is the pass's context, which being superseded does not end.
	life context.Context

	gateOnce   sync.Once
	gateAnswer string

	// mu guards the elements of results while tasks run.
	mu      sync.Mutex
	results []CRD
	tasks   []*task
	// leaving has the results of the CRDs that are not in the revision.
	leaving []CRD
}

// task is the work on one CRD that metadata could not prove to be in sync.
type task struct {
	desired  *manifest.CRD
	memory   *memory
	decision plan.Decision
	changes  []compat.Change
	// culprit names who caused the drift, if there is any.
	culprit string
	// atStage says that the CRD is as the decision has it, so that its job can begin.
	atStage bool
	// exposed says that a blocked CRD's storage version has to be switched back.
	exposed bool
	// unrehearsed says that the dry run was forbidden.
	unrehearsed bool
	err         error
	// result points into the pass's results.
	result *CRD
}

// Sync takes every CRD of the request as far as it can go without waiting. A CRD
// that the snapshot proves to be in sync costs no request.
func (s *Syncer) Sync(ctx context.Context, req Request, snapshot Snapshot) Result {
	if req.Bundle == nil {
		// Letting go is the set's last pass: no later one would catch a CRD that a
		// stale snapshot lacks.
		var err error
		if snapshot, err = s.member.Snapshot(ctx); err != nil {
			return s.interrupted(err)
		}
	}
	p := &pass{Syncer: s, Request: req, life: ctx}
	p.triage(ctx, snapshot)
	current := cmp.Or(req.Current, ctx)

	if len(p.tasks) > 0 {
		if err := s.member.knock(current); err != nil {
			return s.interrupted(err)
		}
	}
	p.each(func(t *task) { p.check(current, t) })
	p.checkNames(current)
	if err := current.Err(); err != nil {
		return Interrupted(err)
	}
	unobstructed := p.unobstructed()
	if unobstructed && !p.ReadOnly && p.Begins != nil {
		if err := p.Begins(current); err != nil {
			return s.interrupted(err)
		}
	}
	p.each(func(t *task) { p.execute(ctx, t, unobstructed) })
	if p.Prune && !p.ReadOnly && unobstructed {
		p.prune(current, snapshot)
	}
	if !p.SkipObjects {
		p.each(func(t *task) { p.work(current, t) })
	}
	return p.finish()
}

func (s *Syncer) interrupted(err error) Result {
	result := Interrupted(err)
	result.RecheckAfter = s.pacer.next(result)
	s.last = result.State
	return result
}

// triage sorts the CRDs into those that are settled and those that need a look.
func (p *pass) triage(ctx context.Context, snapshot Snapshot) {
	if p.Bundle == nil {
		return
	}
	p.results = make([]CRD, len(p.Bundle.CRDs()))
	memories := make(map[string]*memory, len(p.results))
	defer func() { p.memories = memories }()
	for i, desired := range p.Bundle.CRDs() {
		result, live := &p.results[i], snapshot[desired.Name()]
		*result = CRD{Name: desired.Name(), Action: plan.ActionNone, State: v1alpha1.StateSynced, Established: true}
		memory := cmp.Or(p.memories[desired.Name()], &memory{})
		memories[desired.Name()] = memory
		var last stamp.Stamp
		var serverVersion string
		if live != nil {
			last = stamp.Read(live)
		}
		if last.Unsupported.Fields != "" {
			// Without a version the CRD is not settled, and its check meets the error again.
			serverVersion, _ = p.member.version(ctx)
		}
		if plan.Settled(p.Set, desired, live, serverVersion) {
			memory.delivered = desired.Digest()
			result.Findings = plan.UnsupportedFindings(desired, last.Unsupported)
			continue
		}
		result.State, result.Message = v1alpha1.StateProgressing, "checking"
		result.Established = last.Digest == desired.Digest() && memory.delivered == desired.Digest()
		p.tasks = append(p.tasks, &task{desired: desired, memory: memory, result: result})
	}
	// The check may be slow, and Synced must not stand in the meantime. Any other
	// state stays as it is until there is news.
	if len(p.tasks) > 0 && !p.ReadOnly && (p.last == "" || p.last == v1alpha1.StateSynced) {
		p.report()
	}
}

func (p *pass) each(do func(*task)) {
	var group errgroup.Group
	group.SetLimit(parallelCRDs)
	for _, t := range p.tasks {
		group.Go(func() error { do(t); return nil })
	}
	_ = group.Wait() // Errors are kept in the tasks.
}

// unobstructed reports whether the member can take the whole revision, as far as
// can be known before the first write.
func (p *pass) unobstructed() bool {
	for _, t := range p.tasks {
		if t.err != nil || t.decision.Terminating || t.decision.Blocked() {
			return false
		}
	}
	return true
}

// update changes a task's result while other tasks run.
func (p *pass) update(t *task, change func(*CRD)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(t.result)
}

func (p *pass) report() {
	if p.Progress == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Progress(summarize(p.results))
}

func (p *pass) finish() Result {
	for _, t := range p.tasks {
		if stamped := t.decision.Begun || t.result.Wrote != ""; stamped && t.result.Established {
			t.memory.delivered = t.desired.Digest()
		}
	}
	result := summarize(slices.Concat(p.results, p.leaving))
	result.RecheckAfter = p.pacer.next(result)
	p.last = result.State
	return result
}

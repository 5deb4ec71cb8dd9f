package member

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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

// pass is one round of observe, plan and execute.
type pass struct {
	*Syncer
	Request
	snapshot Snapshot
	// current ends when the request is superseded.
	current context.Context
	// working has the CRDs whose jobs this pass has found under way, or has started.
	working sync.Map

	gateOnce   sync.Once
	gateAnswer plan.Gate
	neighbours neighbours
}

// task is the work on one CRD that metadata could not prove to be in sync.
type task struct {
	name string
	set  plan.Set
	// bundle and desired are nil for a CRD that is leaving.
	bundle  *manifest.Bundle
	desired *manifest.CRD
	memory  *memory
	journey *journey

	verdict plan.Verdict
	changes []compat.Change
	steps   []string
	// unrehearsed says that the dry run was forbidden.
	unrehearsed bool
	err         error
}

// fallback reports whether the task keeps the member's last revision in repair.
func (t *task) fallback() bool { return t.journey == &t.memory.last }

func (t *task) obstructs() bool { return t.err != nil || t.verdict.Obstructs() }

// stuck reports whether the task obstructs for longer than a moment.
func (t *task) stuck() bool {
	return t.err != nil || t.verdict.Blocked() || t.verdict.Cause == plan.Terminating || t.verdict.Cause == plan.TerminatingUnwatched
}

func each(tasks []*task, do func(*task)) {
	var group errgroup.Group
	group.SetLimit(parallelCRDs)
	for _, t := range tasks {
		group.Go(func() error { do(t); return nil })
	}
	_ = group.Wait() // Errors are kept in the tasks.
}

func (p *pass) memoryOf(name string) *memory {
	if p.memories == nil {
		p.memories = map[string]*memory{}
	}
	p.memories[name] = cmp.Or(p.memories[name], &memory{})
	return p.memories[name]
}

// triage returns the tasks for those of the revision's CRDs that need a look.
func (p *pass) triage() []*task {
	var tasks []*task
	var results []CRD
	for _, desired := range crdsOf(p.Bundle) {
		name := desired.Name()
		t := &task{name: name, set: p.Set, bundle: p.Bundle, desired: desired, memory: p.memoryOf(name)}
		t.journey = &t.memory.next
		if former := p.former(name); former != nil && former.Digest() == desired.Digest() {
			t.memory.delivered = desired.Digest()
		}
		result, dealtWith := p.attend(t)
		if !dealtWith {
			result, dealtWith = p.settled(t)
		}
		if !dealtWith {
			tasks = append(tasks, t)
		}
		results = append(results, result)
	}
	p.mu.Lock()
	p.results, p.listener = results, p.Progress
	p.mu.Unlock()
	// The check may be slow, and Synced must not stand in the meantime. Any other
	// state stays as it is until there is news.
	if len(tasks) > 0 && !p.ReadOnly && (p.last == "" || p.last == v1alpha1.StateSynced) {
		p.report()
	}
	return tasks
}

// settled returns the result for a CRD, and whether its metadata proves it in sync.
func (p *pass) settled(t *task) (CRD, bool) {
	live := p.snapshot[t.name]
	var last stamp.Stamp
	var serverVersion string
	if live != nil {
		last = stamp.Read(live)
	}
	if last.Unsupported.Fields != "" {
		// Without a version the CRD is not settled, and its check meets the error again.
		serverVersion, _ = p.member.version(p.current)
	}
	digest := t.desired.Digest()
	if !plan.Settled(t.set, t.desired, live, serverVersion) {
		return CRD{
			Name: t.name, Action: plan.ActionNone, State: v1alpha1.StateProgressing, Message: "checking",
			Established: last.Digest == digest && t.memory.delivered == digest,
		}, false
	}
	t.memory.delivered = digest
	return CRD{
		Name: t.name, Action: plan.ActionNone, State: v1alpha1.StateSynced, Established: true,
		Findings: plan.UnsupportedFindings(t.desired, last.Unsupported),
	}, true
}

// former returns a CRD as the member's last revision has it, or nil.
func (p *pass) former(name string) *manifest.CRD {
	if p.Last == nil {
		return nil
	}
	return p.Last.Bundle.Get(name)
}

// fallbacks returns the tasks that keep the last revision in repair, where it
// differs from the one that cannot be written.
func (p *pass) fallbacks() []*task {
	if p.Last == nil {
		return nil
	}
	set := p.Set
	set.Origin, set.ChangeCause = p.Last.Origin, p.Last.ChangeCause
	var tasks []*task
	for _, former := range p.Last.Bundle.CRDs() {
		name := former.Name()
		if next := p.Bundle.Get(name); next != nil && (next.Digest() == former.Digest() || p.snapshot.stamp(name).Digest == next.Digest()) {
			continue
		}
		t := &task{name: name, set: set, bundle: p.Last.Bundle, desired: former, memory: p.memoryOf(name)}
		t.journey = &t.memory.last
		if p.Bundle.Get(name) == nil {
			p.addLeaving(name)
		}
		if result, dealtWith := p.attend(t); dealtWith {
			p.update(name, func(crd *CRD) { crd.absorb(result) })
		} else if _, settled := p.settled(t); !settled {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// leaving returns the tasks for the CRDs that carry the set's label and are not in
// its revision. A revision that cannot be written lets go of none, but a seal is
// never left unattended.
func (p *pass) leaving(clear bool) []*task {
	var tasks []*task
	for _, name := range slices.Sorted(maps.Keys(p.snapshot)) {
		mark := p.snapshot.stamp(name)
		if !p.Prune || mark.Set != p.Set.Set || p.Bundle != nil && p.Bundle.Get(name) != nil {
			continue
		}
		if clear || mark.Unfinished == stamp.Sealed && p.former(name) == nil {
			t := &task{name: name, set: p.Set, memory: p.memoryOf(name)}
			t.journey = &t.memory.next
			p.addLeaving(name)
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (p *pass) finish() Result {
	busy := false
	for name, memory := range p.memories {
		if _, working := p.working.Load(name); working {
			busy = true
		} else {
			memory.endJob()
		}
		if p.snapshot[name] == nil && p.former(name) == nil && (p.Bundle == nil || p.Bundle.Get(name) == nil) {
			delete(p.memories, name)
		}
		if left := memory.reverts.dispute(time.Now()); left > 0 && p.Bundle != nil && p.Bundle.Get(name) != nil {
			p.update(name, func(crd *CRD) {
				if crd.State == v1alpha1.StateSynced {
					crd.State, crd.Recheck, crd.Contested = v1alpha1.StateFailed, left, true
					crd.Message = fmt.Sprintf("%s keeps writing other content, and has paused for now; leave the CRD to one of the two", memory.reverts.disputed)
				}
			})
		}
	}
	p.mu.Lock()
	result := summarize(p.results)
	p.mu.Unlock()
	result.Busy = busy
	result.RecheckAfter = p.pacer.next(result)
	p.last = result.State
	return result
}

func crdsOf(bundle *manifest.Bundle) []*manifest.CRD {
	if bundle == nil {
		return nil
	}
	return bundle.CRDs()
}

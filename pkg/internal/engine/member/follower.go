package member

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// During Hold, objects that keep changing are judged for a thirtieth of the time at most.
const judgementFactor = 30

// follower runs a [plan.Follow]. Unlike a job it has no end, so passes go on beside it.
type follower struct {
	journey *journey
	digest  string
	spec    specVersion

	ctx  context.Context
	stop context.CancelFunc
	done chan struct{}
	// changed says that an object may have changed since the judgement, and trouble what
	// stands in the follower's way.
	changed atomic.Bool
	trouble atomic.Pointer[error]

	judged *plan.Judgement
	// fresh is until when that will do even if objects have changed.
	fresh time.Time
}

// follower returns the one that is at work on the task's very CRD, or nil.
func (t *task) follower() *follower {
	f := t.memory.follower
	if f == nil || f.ctx.Err() != nil || f.journey != t.journey || f.digest != t.journey.digest || f.spec != t.memory.spec {
		return nil
	}
	return f
}

// follow keeps a follower at work until the next pass.
func (p *pass) follow(t *task, step plan.Follow, result *CRD) {
	p.following.Store(t.name, true)
	if f := t.follower(); f != nil {
		if trouble := f.trouble.Load(); trouble != nil {
			result.Message = excerpt.Text(result.Message+"; not every copy is kept in step: "+(*trouble).Error(), messageLimit)
		}
		return
	}
	t.memory.endJob()
	f := &follower{journey: t.journey, digest: t.journey.digest, spec: t.memory.spec, done: make(chan struct{})}
	f.ctx, f.stop = context.WithCancel(p.current)
	t.memory.follower = f
	s := p.Syncer
	s.jobs.Go(func() {
		defer close(f.done)
		defer f.stop()
		if objects, err := s.convertible(f.ctx, f.spec, step.Convert); err == nil {
			objects.Follow(f.ctx, step.Convert, f.tell)
		}
	})
}

func (f *follower) tell(failures []plan.Failure, err error) {
	f.changed.Store(true)
	if err == nil && len(failures) > 0 {
		err = unconverted(failures)
	}
	if err == nil {
		f.trouble.Store(nil)
	} else {
		f.trouble.Store(&err)
	}
}

// judgement returns the last one while that will do.
func (f *follower) judgement(judge func() (*plan.Judgement, error)) (_ *plan.Judgement, err error) {
	if f.judged != nil && f.judged.Survey.Err == nil && f.judged.Survey.MayNotWrite == "" && (time.Now().Before(f.fresh) || !f.changed.Load()) {
		return f.judged, nil
	}
	f.changed.Store(false)
	start := time.Now()
	if f.judged, err = judge(); err != nil {
		f.judged = nil
	}
	f.fresh = time.Now().Add(judgementFactor * time.Since(start))
	return f.judged, err
}

func (m *memory) endFollower() {
	if f := m.follower; f != nil {
		f.stop()
		<-f.done
		m.follower = nil
	}
}

package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
)

// errNewIdentity ends a session whose member goes by another ID under its new token.
var errNewIdentity = errors.New("the member has another identity")

// session is a worker's time with a member that answers. Its state belongs to
// the worker's goroutine; the probe, the watch and the passes do the waiting,
// and send it their news.
type session struct {
	worker *worker
	member *member.Member
	up     Connection

	// news carries changes to the state below.
	news    chan func()
	helpers sync.WaitGroup

	sets  map[string]*setRun
	watch *crdWatch
	// snapshot is nil while the watch has not listed, or is broken.
	snapshot member.Snapshot
	// blind is the error that broke the watch.
	blind error
	// guard is nil until the member has a set.
	guard *guardWatch
}

func newSession(w *worker, m *member.Member, up Connection) *session {
	return &session{worker: w, member: m, up: up, news: make(chan func()), sets: map[string]*setRun{}}
}

// run works until the member stops answering, and returns the probe's error.
func (s *session) run(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer s.helpers.Wait()
	s.helpers.Go(func() { end(s.probe(ctx)) })

	s.reassign(ctx)
	for {
		s.adjustWatch(ctx)
		s.tendGuard(ctx)
		s.startPasses(ctx)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.worker.reassigned:
			s.reassign(ctx)
		case apply := <-s.news:
			apply()
		}
	}
}

// tell has the worker's goroutine run apply, unless ctx ends first.
func (s *session) tell(ctx context.Context, apply func()) {
	select {
	case s.news <- func() {
		if ctx.Err() == nil {
			apply()
		}
	}:
	case <-ctx.Done():
	}
}

// probe returns once two probes in a row have failed. One slow answer from a
// busy server is no reason to abandon the work under way.
func (s *session) probe(ctx context.Context) error {
	fleet := s.worker.fleet
	var failure error
	var newToken bool
	for {
		pause := wait.Jitter(probePause(fleet.intervals.Probe, fleet.Size()), 0.2)
		if failure != nil {
			pause = min(fleet.intervals.Probe, time.Second)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		case <-s.worker.swapped:
			newToken, failure = true, nil
		}
		version, err := s.member.Probe(ctx)
		if err == nil && newToken {
			err = s.tryToken(ctx)
			newToken = err != nil
		}
		if errors.Is(err, errNewIdentity) || err != nil && failure != nil {
			return err
		}
		if failure = err; err == nil {
			s.tell(ctx, func() { s.sawVersion(ctx, version) })
		}
	}
}

// tryToken learns what a new token changes. It may be another user's, with other rights.
func (s *session) tryToken(ctx context.Context) error {
	id, err := s.member.Identify(ctx)
	if err != nil {
		return err
	}
	if clusterID(id) != s.up.ClusterID {
		return errNewIdentity
	}
	s.tell(ctx, s.recheckAll)
	return nil
}

// probePause stretches the interval in a large fleet, whose probes would otherwise
// be nearly all that an idle hub spends.
func probePause(interval time.Duration, members int) time.Duration {
	return max(interval, interval*time.Duration(members)/membersPerInterval)
}

func (s *session) sawVersion(ctx context.Context, version string) {
	if version != s.up.KubernetesVersion {
		s.up.KubernetesVersion = version
		s.worker.setConnection(ctx, s.up)
		s.crdsChanged()
		s.recheckAll() // The server may now keep fields that it used to drop.
	}
}

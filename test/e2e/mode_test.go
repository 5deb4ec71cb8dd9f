package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

func TestObserveReportsAndWritesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	s := f.publishFiles(v1alpha1.ModeObserve, files(f.widget()))
	f.eventually(m.in(s, v1alpha1.StateOutOfSync), s.counts(v1alpha1.ClusterCounts{Total: 1, OutOfSync: 1}), s.notReady())

	// Someone else installs the CRD, so it has no label for the hub to watch by.
	m.server.CreateCRD(t, f.widget())
	f.eventually(m.in(s, v1alpha1.StateSynced))
	m.drift(f.widget())
	f.eventually(m.in(s, v1alpha1.StateOutOfSync))
	f.now(m.unwritten(time.Time{}), m.released(f.widget()))

	f.patch(s.object(), `{"spec":{"mode":"Enforce"}}`)
	f.eventually(s.ready(), m.has(f.widget()), m.controlledBy(s, f.widget()))
}

func TestSuspendedSetReportsDriftAndIgnoresCommits(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.join(west)
	s := f.publish(f.widget())
	f.eventually(s.ready())
	before := s.head

	object := s.object()
	f.patch(object, `{"spec":{"suspend":true}}`)
	f.eventually(m.entry(s, func(entry v1alpha1.SetStatus) error {
		if entry.ObservedGeneration != object.Generation {
			return fmt.Errorf("the suspension has not arrived: %+v", entry)
		}
		return nil
	}))
	suspended := time.Now()
	widget := f.widget(withShape)
	s.commit("Give widgets a shape", files(widget))
	m.drift(widget)
	f.eventually(m.in(s, v1alpha1.StateOutOfSync), s.notReady())
	f.consistently(m.unwritten(suspended), s.at(before))

	f.patch(object, `{"spec":{"suspend":false}}`)
	f.eventually(s.ready(), m.has(widget))
}

func TestSuspendedClusterIsWatchedWhileOthersMoveOn(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m, other := f.join(east), f.join(west)
	s := f.publish(f.widget())
	f.eventually(s.counts(v1alpha1.ClusterCounts{Total: 2, Established: 2, Synced: 2}))

	object := m.object()
	f.patch(object, `{"spec":{"suspend":true}}`)
	f.eventually(m.status(func(status v1alpha1.ManagedClusterStatus) error {
		if status.ObservedGeneration != object.Generation {
			return fmt.Errorf("the suspension has not arrived: %+v", status)
		}
		return nil
	}))
	suspended := time.Now()
	m.drift(f.widget())
	f.eventually(m.in(s, v1alpha1.StateOutOfSync))
	widget := f.widget(withShape)
	s.commit("Give widgets a shape", files(widget))
	f.eventually(other.has(widget))
	f.consistently(m.unwritten(suspended), s.notReady())

	f.patch(object, `{"spec":{"suspend":false}}`)
	f.eventually(s.ready(), m.has(widget))
}

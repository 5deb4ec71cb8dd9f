package heartbeat

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestLeasesAreJudgedWhateverTheClocksSay(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	server, hub := now.Add(3*time.Hour), now.Add(-7*time.Hour)
	lease := func(holder string, age, tenure time.Duration, transitions int32) coordinationv1.Lease {
		return coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: server.Add(-age)}}}},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &holder, LeaseDurationSeconds: new(int32(12)), LeaseTransitions: &transitions,
				RenewTime: &metav1.MicroTime{Time: hub.Add(-age)}, AcquireTime: &metav1.MicroTime{Time: hub.Add(-age - tenure)},
			},
		}
	}
	type leases = []coordinationv1.Lease
	for name, test := range map[string]struct {
		leases leases
		want   Pulse
	}{
		"never ran":         {nil, Pulse{State: Stopped}},
		"first start":       {leases{lease("a", time.Second, 0, 0)}, Pulse{State: Running, AsOf: now}},
		"killed":            {leases{lease("a", time.Minute, time.Hour, 0), lease("b", time.Hour, 0, 0)}, Pulse{State: Stopped, AsOf: now.Add(-time.Minute)}},
		"stopped":           {leases{lease("", time.Second, 0, 1)}, Pulse{State: Stopped, AsOf: now.Add(-time.Second)}},
		"just took over":    {leases{lease("b", time.Second, time.Second, 1), lease("a", time.Hour, 0, 0)}, Pulse{State: Resuming}},
		"beside a dead one": {leases{lease("a", time.Hour, 0, 0), lease("b", time.Second, time.Minute, 1)}, Pulse{State: Running, AsOf: now}},
	} {
		if got := Judge(test.leases, server, now); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

package heartbeat

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// State says whether a hub's statuses can be believed, or why not.
type State string

// The states. Only under Running are the statuses known to be current.
const (
	Running State = "Running"
	// Resuming is a hub that is back after a break, and may not have looked at every member yet.
	Resuming State = "Resuming"
	Stopped  State = "Stopped"
	// Unknown means that the user may not read the Leases.
	Unknown State = "Unknown"
	// Unreachable and Refused are answers of the hub's API server to the user.
	Unreachable State = "Unreachable"
	Refused     State = "Refused"
)

const (
	// slack allows for times that are cut to seconds, and for replicas of the API server.
	slack = 3 * time.Second
	// catchUp is the time that a hub is given to find out what happened in a break.
	catchUp = 20 * time.Second
)

// Pulse says how far a hub's statuses can be believed.
type Pulse struct {
	State State
	// AsOf is when they were last known to be current, by this machine's clock. Under
	// Unknown it is when they were read. It is zero if nothing tells.
	AsOf time.Time
	// Cause is the error behind Unknown, Unreachable or Refused.
	Cause string
}

// Judge reads a hub's Leases, which the API server sent at serverNow by its own
// clock, and at now by ours. A Lease's age is taken from its managedFields, which
// that server dates too, so no two machines' clocks are compared.
func Judge(leases []coordinationv1.Lease, serverNow, now time.Time) Pulse {
	pulse := Pulse{State: Stopped}
	for _, lease := range leases {
		spec, age := lease.Spec, serverNow.Sub(written(lease))
		lasts := time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0))*time.Second + slack
		tenure := ptr.Deref(spec.RenewTime, metav1.MicroTime{}).Sub(ptr.Deref(spec.AcquireTime, metav1.MicroTime{}).Time)
		switch {
		case ptr.Deref(spec.HolderIdentity, "") == "" || age > lasts:
			if seen := now.Add(-age); pulse.State == Stopped && seen.After(pulse.AsOf) {
				pulse.AsOf = seen
			}
		case ptr.Deref(spec.LeaseTransitions, 0) > 0 && tenure < catchUp:
			pulse = Pulse{State: Resuming}
		default:
			return Pulse{State: Running, AsOf: now}
		}
	}
	return pulse
}

func written(lease coordinationv1.Lease) (last time.Time) {
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	if last.IsZero() {
		return ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime(lease.CreationTimestamp)).Time
	}
	return last
}

// Warning says what is amiss, in sentences, and is empty while the hub runs.
func (p Pulse) Warning() string {
	switch p.State {
	case Resuming:
		return "There was a break, and the hub may not have looked at every member since."
	case Stopped:
		return "No hub is running, so nothing is checked or repaired. Start crdfleet hub, or look at its pods."
	case Unknown:
		return fmt.Sprintf("Whether a hub is running is unknown, so this state may be old: %s.", p.Cause)
	case Unreachable:
		return fmt.Sprintf("Cannot reach the hub's API server (%s). Reconnecting.", p.Cause)
	case Refused:
		return fmt.Sprintf("The hub's API server refused your credentials (%s). Log in, and start this command again.", p.Cause)
	default:
		return ""
	}
}

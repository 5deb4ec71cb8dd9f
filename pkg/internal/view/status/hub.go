package status

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/crdfleet/crdfleet/pkg/internal/hub/heartbeat"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// hubStatus says whether the rest of a report can be believed.
type hubStatus struct {
	State   heartbeat.State `json:"state"`
	Message string          `json:"message,omitempty"`
	// AsOf and AgeSeconds date a state that is known to be old.
	AsOf       time.Time `json:"asOf,omitzero"`
	AgeSeconds int64     `json:"ageSeconds,omitempty"`
}

// WithPulse returns the report with what is known of the hub that wrote its statuses.
func (r Report) WithPulse(pulse heartbeat.Pulse) Report {
	r.Hub = hubStatus{State: pulse.State, Message: pulse.Warning()}
	if pulse.State != heartbeat.Running && pulse.State != heartbeat.Unknown && pulse.State != heartbeat.Resuming && !pulse.AsOf.IsZero() {
		r.Hub.AsOf, r.Hub.AgeSeconds = pulse.AsOf.UTC().Truncate(time.Second), int64(time.Since(pulse.AsOf).Seconds())
	}
	return r
}

// describe comes first, since it qualifies all the rest.
func (h hubStatus) describe(page *terminal.Page) {
	switch h.State {
	case "", heartbeat.Running:
		return
	case heartbeat.Unknown, heartbeat.Resuming:
		page.Line(terminal.Yellow.Text(h.Message))
	default:
		page.Line(terminal.Red.Text(h.Message))
		if h.AsOf.IsZero() {
			page.Line(terminal.Red.Text("The state below is of unknown age."))
		} else {
			age := duration.HumanDuration(time.Duration(h.AgeSeconds) * time.Second)
			page.Line(terminal.Red.Text("The state below is " + age + " old, from " + h.AsOf.Format(time.RFC3339) + "."))
		}
	}
	page.Line()
}

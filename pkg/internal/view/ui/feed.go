package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/heartbeat"
)

// frame is the fleet at one moment. It never changes.
type frame struct {
	sets                 map[string]set
	clusters             map[string]*v1alpha1.ManagedCluster
	setRows, clusterRows rows
	pulse                heartbeat.Pulse
	shown                time.Time
	// number counts frames from first, which is beyond the numbers of any earlier process.
	first, number int64
}

func firstFrame() *frame {
	first := time.Now().UnixMicro()
	return &frame{first: first, number: first}
}

// rows holds encoded rows by name. One that has gone stays, as null.
type rows map[string]row

type row struct {
	encoded json.RawMessage
	// changed is the number of the frame that brought it.
	changed int64
}

// update is what has changed since the frame that a page has.
type update struct {
	Hub   string `json:"hub"`
	Frame int64  `json:"frame"`
	// Whole tells the page to forget the rows that it has.
	Whole    bool                       `json:"whole"`
	Sets     map[string]json.RawMessage `json:"sets"`
	Clusters map[string]json.RawMessage `json:"clusters"`

	State   heartbeat.State `json:"state"`
	Warning string          `json:"warning,omitempty"`
	// Age is that of the state, in milliseconds: the browser may go by another clock.
	Age *int64 `json:"age,omitempty"`
}

// silence is how long a frame vouches for itself. The next is due within seconds,
// unless this process has been frozen or the machine has slept.
const silence = 20 * time.Second

// Show replaces what the page shows, and keeps the objects without changing
// them. It has to be called every few seconds.
func (s *Server) Show(sets []v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster, pulse heartbeat.Pulse) (err error) {
	last := s.latest.Load()
	next := &frame{
		sets: map[string]set{}, clusters: map[string]*v1alpha1.ManagedCluster{},
		pulse: pulse, shown: time.Now().Round(0), first: last.first, number: last.number + 1,
	}
	setRows, clusterRows := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for i := range sets {
		name := sets[i].Name
		next.sets[name] = newSet(&sets[i])
		if setRows[name], err = json.Marshal(next.sets[name].row()); err != nil {
			return fmt.Errorf("encoding set %s: %w", name, err)
		}
	}
	for i := range clusters {
		name := clusters[i].Name
		next.clusters[name] = &clusters[i]
		if clusterRows[name], err = json.Marshal(newClusterRow(&clusters[i], next.sets)); err != nil {
			return fmt.Errorf("encoding cluster %s: %w", name, err)
		}
	}
	next.setRows, next.clusterRows = last.setRows.then(setRows, next.number), last.clusterRows.then(clusterRows, next.number)
	s.latest.Store(next)
	return nil
}

// serveFleet answers at once. A stream would take up one of the six connections
// that a browser has for all tabs, and could fall silent unnoticed.
func (s *Server) serveFleet(w http.ResponseWriter, r *http.Request) {
	latest := s.latest.Load()
	after, _ := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64) // With none, everything is new.
	whole := after <= latest.first || after > latest.number
	if whole {
		after = 0
	}
	pulse := latest.pulse
	if time.Since(latest.shown) > silence || pulse.State == heartbeat.Running && time.Since(pulse.AsOf) > silence {
		if pulse.State != heartbeat.Unreachable && pulse.State != heartbeat.Refused {
			pulse.State, pulse.Cause = heartbeat.Unreachable, "it has not been heard from"
		}
	}
	answer := update{
		Hub: s.hub.Context, Frame: latest.number, Whole: whole, Sets: latest.setRows.since(after), Clusters: latest.clusterRows.since(after),
		State: pulse.State, Warning: pulse.Warning(),
	}
	if !pulse.AsOf.IsZero() {
		answer.Age = new(time.Since(pulse.AsOf).Milliseconds())
	}
	sendJSON(w, answer)
}

// then returns the rows of the frame with this number and content.
func (r rows) then(content map[string]json.RawMessage, number int64) rows {
	next := rows{}
	for name, encoded := range content {
		next[name] = row{encoded, number}
	}
	for name, before := range r {
		if bytes.Equal(before.encoded, content[name]) {
			next[name] = before
		} else if content[name] == nil {
			next[name] = row{changed: number}
		}
	}
	return next
}

func (r rows) since(number int64) map[string]json.RawMessage {
	changed := map[string]json.RawMessage{}
	for name, row := range r {
		if row.changed > number {
			changed[name] = row.encoded
		}
	}
	return changed
}

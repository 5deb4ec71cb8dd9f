package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// frame is the fleet at one moment. It never changes.
type frame struct {
	sets                 map[string]set
	clusters             map[string]*v1alpha1.ManagedCluster
	setRows, clusterRows rows
	lost                 bool
	// superseded is closed once there is a newer frame.
	superseded chan struct{}
}

// rows holds encoded rows by name. In an update, null removes one.
type rows map[string]json.RawMessage

// update is one event. The first of a stream has every row.
type update struct {
	Hub      string `json:"hub"`
	Lost     bool   `json:"lost"`
	Sets     rows   `json:"sets"`
	Clusters rows   `json:"clusters"`
}

// Show replaces what the page shows, and keeps the objects without changing
// them. Lost says that the hub cannot be watched, so they may be out of date.
func (s *Server) Show(sets []v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster, lost bool) (err error) {
	next := &frame{
		sets: map[string]set{}, clusters: map[string]*v1alpha1.ManagedCluster{},
		setRows: rows{}, clusterRows: rows{}, lost: lost, superseded: make(chan struct{}),
	}
	for i := range sets {
		name := sets[i].Name
		next.sets[name] = newSet(&sets[i])
		if next.setRows[name], err = json.Marshal(next.sets[name].row()); err != nil {
			return fmt.Errorf("encoding set %s: %w", name, err)
		}
	}
	for i := range clusters {
		name := clusters[i].Name
		next.clusters[name] = &clusters[i]
		if next.clusterRows[name], err = json.Marshal(newClusterRow(&clusters[i], next.sets)); err != nil {
			return fmt.Errorf("encoding cluster %s: %w", name, err)
		}
	}
	close(s.latest.Swap(next).superseded)
	return nil
}

// serveEvents sends the difference between the frame that a page has and the
// latest one. So a slow page skips frames, and nothing queues up for it.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	sent := &frame{}
	for {
		latest := s.latest.Load()
		if latest.setRows != nil { // The hub has been read.
			err := send(w, update{
				Hub: s.hub.Context, Lost: latest.lost,
				Sets: latest.setRows.since(sent.setRows), Clusters: latest.clusterRows.since(sent.clusterRows),
			})
			if err != nil {
				return
			}
			sent = latest
		}
		select {
		case <-r.Context().Done():
			return
		case <-latest.superseded:
		}
	}
}

func send(w http.ResponseWriter, event update) error {
	data, err := json.Marshal(event)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "data: %s\n\n", data); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

func (r rows) since(before rows) rows {
	changed := rows{}
	for name, row := range r {
		if !bytes.Equal(row, before[name]) {
			changed[name] = row
		}
	}
	for name := range before {
		if r[name] == nil {
			changed[name] = nil
		}
	}
	return changed
}

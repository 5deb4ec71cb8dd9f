// Package wire is what a hub and an agent say to each other, through an Assignment: the
// same as the hub says to a worker of its own, with revisions named in place of bundles.
package wire

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// LeasePrefix is followed by a member's name, in that of its agent's Lease.
const LeasePrefix = "crdfleet-agent-"

// LeaseDuration is how long an agent's Lease lasts. It is renewed once a probe interval.
func LeaseDuration(intervals fleet.Intervals) time.Duration {
	return max(4*intervals.Probe, 12*time.Second)
}

// Work is all that an agent is to do. Agents keep it across their upgrades, so its
// fields' names are for good.
type Work struct {
	// Namespace holds the hub's stored revisions, and the agent's Lease.
	Namespace string          `json:"namespace"`
	Intervals fleet.Intervals `json:"intervals"`
	Record    fleet.Record    `json:"record"`
	Sets      []Set           `json:"sets,omitempty"`
}

// Set is a [fleet.Assignment].
type Set struct {
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	// Revision is nil for a set that lets go of the member.
	Revision    *Revision            `json:"revision,omitempty"`
	Last        *Revision            `json:"last,omitempty"`
	Rivals      []Rival              `json:"rivals,omitempty"`
	ReadOnly    bool                 `json:"readOnly,omitempty"`
	Rollback    bool                 `json:"rollback,omitempty"`
	Policy      v1alpha1.Policy      `json:"policy,omitzero"`
	Waivers     []v1alpha1.Waiver    `json:"waivers,omitempty"`
	StatusGate  *v1alpha1.StatusGate `json:"statusGate,omitempty"`
	Publication member.Publication   `json:"publication,omitzero"`
	Writer      string               `json:"writer,omitempty"`
	Settle      time.Duration        `json:"settle"`
}

// Revision is a [member.Revision].
type Revision struct {
	Digest      string           `json:"digest"`
	Variant     string           `json:"variant,omitempty"`
	Origin      string           `json:"origin,omitempty"`
	ChangeCause string           `json:"changeCause,omitempty"`
	Cutover     v1alpha1.Cutover `json:"cutover,omitzero"`
}

// Rival is an [ownership.Rival]. Its bundle is that of the set with its name.
type Rival struct {
	Name   string `json:"name"`
	Behind bool   `json:"behind,omitempty"`
	Older  bool   `json:"older,omitempty"`
}

// NewSet describes an assignment of the set with that UID.
func NewSet(a fleet.Assignment, uid types.UID) Set {
	set := Set{
		Name: a.Set.Set, UID: uid, Generation: a.Generation, Last: name(a.Last),
		ReadOnly: a.ReadOnly, Rollback: a.Rollback, Policy: a.Policy, Waivers: a.Waivers, StatusGate: a.StatusGate,
		Publication: a.Publication, Writer: a.Writer, Settle: a.Settle,
	}
	if a.Bundle != nil {
		set.Revision = name(&member.Revision{Bundle: a.Bundle, Origin: a.Origin, ChangeCause: a.ChangeCause, Cutover: a.Cutover})
	}
	for _, rival := range a.Rivals {
		set.Rivals = append(set.Rivals, Rival{Name: rival.Name, Behind: rival.Behind, Older: rival.Older})
	}
	return set
}

func name(r *member.Revision) *Revision {
	if r == nil {
		return nil
	}
	return &Revision{Digest: r.Bundle.Digest(), Variant: r.Bundle.Variant(), Origin: r.Origin, ChangeCause: r.ChangeCause, Cutover: r.Cutover}
}

// Load returns a set's stored revision.
type Load func(set Set, digest string) (*manifest.Bundle, error)

// Assignments undoes [NewSet] for each set.
func (w Work) Assignments(load Load) ([]fleet.Assignment, error) {
	all := make([]fleet.Assignment, len(w.Sets))
	for i, set := range w.Sets {
		a := &all[i]
		a.Generation, a.ReadOnly, a.Prune, a.Publication = set.Generation, set.ReadOnly, true, set.Publication
		a.Set = plan.Set{
			Contender: ownership.Contender{Set: set.Name, RivalsKnown: true},
			Policy:    set.Policy, Waivers: set.Waivers, StatusGate: set.StatusGate, Rollback: set.Rollback, Writer: set.Writer, Settle: set.Settle,
		}
		next, err := set.Revision.load(set, load)
		if err == nil {
			a.Last, err = set.Last.load(set, load)
		}
		if err != nil {
			return nil, fmt.Errorf("set %s: %w", set.Name, err)
		}
		if next != nil {
			a.Bundle, a.Origin, a.ChangeCause, a.Cutover = next.Bundle, next.Origin, next.ChangeCause, next.Cutover
		}
	}
	for i, set := range w.Sets {
		for _, named := range set.Rivals {
			rival := ownership.Rival{Name: named.Name, Behind: named.Behind, Older: named.Older}
			if j := slices.IndexFunc(w.Sets, func(s Set) bool { return s.Name == named.Name }); j >= 0 {
				rival.Bundle = all[j].Bundle
			}
			all[i].Rivals = append(all[i].Rivals, rival)
		}
	}
	return all, nil
}

func (r *Revision) load(set Set, load Load) (*member.Revision, error) {
	if r == nil {
		return nil, nil
	}
	bundle, err := load(set, r.Digest)
	if err == nil {
		bundle, err = bundle.Recall(r.Variant)
	}
	return &member.Revision{Bundle: bundle, Origin: r.Origin, ChangeCause: r.ChangeCause, Cutover: r.Cutover}, err
}

// Encode returns equal text for equal work.
func (w Work) Encode() string {
	encoded, _ := json.Marshal(w) // Strings and numbers always encode.
	return string(encoded)
}

// DecodeWork refuses a field that it does not know, which may be a precaution.
func DecodeWork(text string) (w Work, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&w); err != nil {
		return Work{}, fmt.Errorf("the agent does not understand its assignment; upgrade it to the hub's version: %w", err)
	}
	return w, nil
}

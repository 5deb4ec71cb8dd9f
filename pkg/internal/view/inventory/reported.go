package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

const (
	// reportedLimit bounds the bytes of an agent's sightings, which every shard caches.
	reportedLimit = 128 << 10
	maxVersions   = 64
	maxWaived     = 50
)

// Agent is a member that is known only by what its agent reports.
type Agent struct {
	Name string
	// Stale says why the report may be out of date, if it may.
	Stale string
	// Read returns an encoded [Reported], or nothing if the agent has sent none.
	Read func(context.Context) (json.RawMessage, error)
}

// Reported is what an agent tells of the CRDs that sets control on its member.
type Reported struct {
	CRDs []Sighting `json:"crds,omitempty"`
	// Omitted counts those that did not fit.
	Omitted int `json:"omitted,omitempty"`
	// Behind says that the agent cannot see its member's CRDs at present.
	Behind bool `json:"behind,omitempty"`
}

// Encode keeps as many CRDs as fit, in the order of their names.
func (r Reported) Encode() json.RawMessage {
	r.CRDs = slices.SortedFunc(slices.Values(r.CRDs), func(a, b Sighting) int { return cmp.Compare(a.CRD, b.CRD) })
	size := 0
	for i, seen := range r.CRDs {
		encoded, _ := json.Marshal(seen) // Strings and numbers always encode.
		if size += len(encoded) + 1; size > reportedLimit {
			r.CRDs, r.Omitted = r.CRDs[:i], len(r.CRDs)-i
			break
		}
	}
	encoded, _ := json.Marshal(r)
	return encoded
}

var errNotUnderstood = errors.New("its agent's report is not understood; run this version of crdfleet there")

func (a Agent) read(ctx context.Context, patterns Patterns, countObjects bool) reading {
	read := reading{cluster: Cluster{Name: a.Name, Agent: true}}
	reported, err := a.reported(ctx)
	if err != nil {
		read.cluster.Error = cmp.Or(context.Cause(ctx), err).Error()
		return read
	}
	if read.cluster.Stale, read.cluster.Omitted = a.Stale, max(0, reported.Omitted); a.Stale == "" && reported.Behind {
		read.cluster.Stale = "its agent cannot read the member's CRDs; look at the agent's log"
	}
	for _, seen := range reported.CRDs {
		if countObjects {
			seen.Here.Error = "counting objects takes a direct connection, and this member has an agent"
		}
		if patterns.match(seen.CRD) {
			read.sightings = append(read.sightings, seen)
		}
	}
	return read
}

func (a Agent) reported(ctx context.Context) (reported Reported, _ error) {
	encoded, err := a.Read(ctx)
	switch {
	case err != nil:
		return reported, err
	case len(encoded) == 0 && a.Stale != "":
		return reported, fmt.Errorf("its agent has reported no inventory: %s", a.Stale)
	case len(encoded) == 0:
		return reported, errors.New("its agent has reported no inventory yet")
	case json.Unmarshal(encoded, &reported) != nil:
		return reported, errNotUnderstood
	}
	for i, seen := range reported.CRDs {
		// Names that only rise have no repeats.
		if !seen.wellFormed() || i > 0 && seen.CRD <= reported.CRDs[i-1].CRD {
			return reported, errNotUnderstood
		}
		reported.CRDs[i] = seen.bounded()
	}
	return reported, nil
}

var digestSyntax = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

func (s Sighting) wellFormed() bool {
	versions := slices.Concat(s.Content.ServedVersions, s.Here.StoredVersions, []string{s.Content.StorageVersion})
	return len(validation.IsDNS1123Subdomain(s.CRD)) == 0 && digestSyntax.MatchString(s.Content.Digest) && len(versions) <= 2*maxVersions &&
		!slices.ContainsFunc(versions, func(v string) bool { return len(validation.IsDNS1035Label(v)) > 0 })
}

// bounded keeps only what an agent may say, and cuts its texts short.
func (s Sighting) bounded() Sighting {
	said, short := s.Here, func(text string) string { return excerpt.Text(text, markLimit) }
	s.Content.ServedVersions = append([]string{}, s.Content.ServedVersions...)
	s.Here = Copy{
		Release: short(said.Release), Origin: short(said.Origin), Owner: short(said.Owner), DeletableBy: short(said.DeletableBy),
		StoredVersions: append([]string{}, said.StoredVersions...), LeftoverVersions: s.Content.leftover(said.StoredVersions),
	}
	for _, w := range said.Waived[:min(len(said.Waived), maxWaived)] {
		s.Here.Waived = append(s.Here.Waived, Waived{short(w.ID), v1alpha1.Rule(short(string(w.Rule))), short(w.Version), short(w.Path)})
	}
	return s
}

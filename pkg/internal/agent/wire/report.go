package wire

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
)

const (
	// reportLimit is the most that an Assignment takes.
	reportLimit = 512 << 10
	// MaxPasses is how many of its latest passes a report tells of.
	MaxPasses    = 16
	messageLimit = 1024
)

// Report is an agent's answer.
type Report struct {
	fleet.Report
	// Passes has the latest, the oldest first, for the hub's metrics and Events.
	Passes []Pass `json:"passes,omitempty"`
	// Inventory is for crdfleet inventory, which checks it. The hub does not look inside.
	Inventory json.RawMessage `json:"inventory,omitempty"`
}

// Pass is a [fleet.Pass] with a number that only grows, so that it is counted once.
type Pass struct {
	fleet.Pass
	Number int64 `json:"number"`
}

// Encode gives up detail, evenly across the sets, until the report fits.
func (r Report) Encode() string {
	r.Sets = maps.Clone(r.Sets)
	for keep := 8; ; keep /= 2 {
		encoded, _ := json.Marshal(r) // Strings, numbers and times always encode.
		if len(encoded) <= reportLimit || keep == 0 {
			return string(encoded)
		}
		for name, set := range r.Sets {
			set.Attention = set.Attention[:min(keep-1, len(set.Attention))]
			r.Sets[name] = set
		}
		r.Passes = r.Passes[max(0, len(r.Passes)-keep):]
	}
}

var connectionReasons = []string{
	"", v1alpha1.ReasonConnected, v1alpha1.ReasonInvalidKubeconfig, v1alpha1.ReasonUnauthorized, v1alpha1.ReasonCertificateExpired,
	v1alpha1.ReasonCertificateRejected, v1alpha1.ReasonUnreachable, v1alpha1.ReasonAgentFailing,
}

// Read returns an agent's answer to its work. The agent is not trusted, so what is
// malformed, too long or about anything but that work is left out.
func Read(assignment *v1alpha1.Assignment) Report {
	var r Report
	text := assignment.Status.Report
	if text == "" {
		return r
	}
	work, _ := DecodeWork(assignment.Spec.Work) // What another version has written is about to be replaced.
	if json.Unmarshal([]byte(text), &r) != nil || !slices.Contains(connectionReasons, r.Connection.Reason) {
		failing := fleet.Connection{Reason: v1alpha1.ReasonAgentFailing, Message: "the hub does not understand the agent's report; run the hub's version of crdfleet there"}
		return Report{Report: fleet.Report{Connection: failing}}
	}
	c := &r.Connection
	c.Message, c.KubernetesVersion, c.ClusterID = excerpt.Text(c.Message, messageLimit), excerpt.Text(c.KubernetesVersion, 64), excerpt.Text(c.ClusterID, 64)
	if g := r.Guard; g != nil && g.Reason != "" {
		if g.Message = excerpt.Text(g.Message, messageLimit); guard.EffectOf(g.Reason) == guard.Unknown {
			g.Reason = v1alpha1.ReasonUnverified
		}
	}
	assigned := map[string]Set{}
	for _, set := range work.Sets {
		assigned[set.Name] = set
	}
	for name, set := range r.Sets {
		set.Name, set.Message, set.PublishedIn = name, excerpt.Text(set.Message, messageLimit), excerpt.Text(set.PublishedIn, 63)
		if r.Sets[name] = set; member.Urgency(set.State) < 0 {
			delete(r.Sets, name)
		}
	}
	// Else an agent could name the newest revision as its own, and pass its wave.
	maps.DeleteFunc(r.Applied, func(name string, applied fleet.Applied) bool {
		given := assigned[name].Revision
		return given == nil || applied != fleet.Applied{Revision: given.Digest, Variant: given.Variant}
	})
	r.Passes = slices.DeleteFunc(r.Passes[max(0, len(r.Passes)-MaxPasses):], func(p Pass) bool { return assigned[p.Set].Name == "" })
	for _, pass := range r.Passes {
		maps.DeleteFunc(pass.Writes, func(verb member.Verb, count int) bool {
			return count < 0 || !slices.Contains([]member.Verb{member.VerbCreate, member.VerbUpdate, member.VerbRelease, member.VerbDelete}, verb)
		})
	}
	return r
}

package report

import "github.com/crdfleet/crdfleet/pkg/compat"

// Plan reports a plan. People see clusters with the same outcome as one.
type Plan struct{ Result }

// NewPlan returns the report of a plan, in which every CRD has changes and
// steps, if only empty ones.
func NewPlan(result Result) Plan {
	for _, cluster := range result.Clusters {
		for i, crd := range cluster.CRDs {
			cluster.CRDs[i].Changes = append([]compat.Change{}, crd.Changes...)
			cluster.CRDs[i].Steps = append([]string{}, crd.Steps...)
		}
	}
	return Plan{result}
}

// Outline implements [Outliner].
func (p Plan) Outline(in Invocation) Outline {
	o := p.outline(in, standingsOf(p.Clusters, 1, func(c Cluster) string {
		if c.Failed {
			return c.Message
		}
		return pendingActions(c.CRDs)
	}))
	o.title, o.verdict = "crdfleet plan", o.verdict+" Nothing was written."
	// It is part of the verdict, which no form cuts short.
	if len(p.LeftOut) > 0 {
		o.verdict, o.cutShort = o.verdict+" "+p.LeftOut.String(), true
	}
	return o
}

package plan

import (
	"fmt"
	"strings"
)

// steps words what it takes to get from the live CRD to the desired one.
func steps(r retirement, d Decision) []string {
	var steps []string
	switch {
	case d.Action == ActionCreate:
		return []string{"create the CRD", "wait until it is established"}
	case d.Job.Kind != JobNone:
		steps = retirementSteps(r, d)
	case d.Action == ActionUpdate && d.Write != nil:
		steps = []string{"update the CRD"}
	case d.Write != nil && !d.Begun:
		steps = []string{"label the CRD as part of set " + r.Set.Set}
	}
	if r.Facts.GateWait != "" {
		steps = append(steps, fmt.Sprintf("keep the status subresource of %s off until %s %s/%s has rolled out, then enable it",
			list(gated(r.Input)), r.Set.StatusGate.Kind, r.Set.StatusGate.Namespace, r.Set.StatusGate.Name))
	}
	return steps
}

func retirementSteps(r retirement, d Decision) []string {
	var steps []string
	add := func(when bool, format string, args ...any) {
		if when {
			steps = append(steps, fmt.Sprintf(format, args...))
		}
	}
	held, open, lossy := d.Job.Kind == JobProbe, r.open(), r.lossy
	bridged := len(r.retiring) > 0
	add(d.ChangesSpec && bridged, "apply a bridge: the new CRD with %s kept", list(r.retiring))
	add(d.ChangesSpec && !bridged, "update the CRD")
	add(held, "keep storing %s until the conversion webhook is seen to work, then store %s", r.from, r.to)
	if r.migrates && (len(open) > 0 || len(lossy) > 0) {
		add(len(lossy) == 0, "rewrite every object as %s, moving its managedFields", r.to)
		add(len(lossy) > 0, "rewrite every object as %s, moving its managedFields and checking each again for loss", r.to)
	}
	add(len(r.Facts.Named) > 0, "move the managedFields that name %s to %s", list(r.Facts.Named), r.to)
	add(len(open) > 0 && len(lossy) == 0, "stop serving %s", list(open))
	add(r.migrates, "wait for requests in flight, then make a last pass that leaves every object stored as %s", r.to)
	add(r.migrates, "trim status.storedVersions to %s", r.to)
	add(len(open) > 0 && len(lossy) > 0, "stop serving %s", list(open))
	add(len(r.lacking) > 0 && (!r.migrates || len(lossy) > 0), "wait for requests in flight, and see that no managedFields name %s", list(r.lacking))
	add(len(r.lacking) > 0, "apply the final CRD, without %s", list(r.lacking))
	return steps
}

func list(versions []string) string { return strings.Join(versions, ", ") }

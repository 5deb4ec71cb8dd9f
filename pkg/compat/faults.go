package compat

import (
	"fmt"
	"sync"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// fault records the objects that become invalid at one place: those that the server
// would refuse, and those that it would go on taking.
type fault struct {
	refused, tolerated offenders
}

type offenders struct {
	objects sightings
	reasons sample
}

func (k *Check) addFaults(d doubt, name string, content judge.Object, decoded judge.Decoded) (err error) {
	// Only new harm counts. Asking last spares most checks the old schema.
	old := func() *judge.Version { return k.comparison.oldJudge(d.from) }
	earlier := sync.OnceValue(func() judge.Decoded { return old().Decode(content) })
	var faults []judge.Fault
	switch {
	case d.validity:
		faults, err = decoded.NewFaults(earlier, k.server)
	case d.beside && d.reshaped:
		// A write that this version refuses loses nothing, and the others still work.
		faults, err = decoded.NewMergeFaults(earlier, k.server)
	}
	if err != nil {
		return err
	}
	if d.reshaped && !d.beside {
		faults = append(faults, decoded.Contested(old)...)
	}

	byPath := map[fieldpath.Path][]judge.Fault{}
	for _, f := range faults {
		byPath[f.Path] = append(byPath[f.Path], f)
	}
	for path, faults := range byPath {
		at := place{d.to, path}
		if k.faults[at] == nil {
			k.faults[at] = &fault{}
		}
		among := &k.faults[at].tolerated
		for _, f := range faults {
			if !f.Tolerated {
				among = &k.faults[at].refused
			}
		}
		among.objects.add(d, name)
		for _, f := range faults {
			among.reasons.add(clip(f.Reason))
		}
	}
	return nil
}

func (k *Check) faultFindings() []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	for at, f := range k.faults {
		o, severity, advice := &f.refused, v1alpha1.SeverityBlocker, "writes may then fail, so fix %s with a conversion rule or webhook (by hand, if the live CRD allows)"
		if o.objects.count == 0 {
			o, severity, advice = &f.tolerated, v1alpha1.SeverityWarning, "this server still takes writes that leave the field alone, but correct %s once the CRD is applied"
		}
		findings = append(findings, o.objects.attach(NewFinding(k.comparison.desired, v1alpha1.RuleInvalidObjects, severity, at.version, string(at.path),
			fmt.Sprintf("%s be invalid in %s at %s, as %s (%s); %s",
				o.objects.objects("would", "would"), at.version, subject(at.path), o.reasons, o.objects.examples, fmt.Sprintf(advice, o.objects.them())))))
	}
	return findings
}

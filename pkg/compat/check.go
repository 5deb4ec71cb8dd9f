package compat

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
)

// Check settles a Comparison's doubts for one cluster. It keeps no object, and the
// paths that it tallies all come from the two schemas, so its size is bounded by
// theirs. It is not safe for concurrent use.
type Check struct {
	comparison *Comparison
	losses     map[place]*loss
	faults     map[place]*fault
	all        tally
	writes     map[string]*writes
	// unreadable maps a version, or "" for the census, to the first cause.
	unreadable map[string]string
}

// fault records the objects that become invalid at one place.
type fault struct {
	objects sightings
	reasons sample
}

// NewCheck returns a Check that has seen no object.
func (c *Comparison) NewCheck() *Check {
	k := &Check{
		comparison: c,
		losses:     map[place]*loss{},
		faults:     map[place]*fault{},
		writes:     map[string]*writes{},
		unreadable: map[string]string{},
	}
	for _, n := range c.concerns {
		k.writes[n.version] = &writes{}
	}
	return k
}

// Add judges an object that was read through its apiVersion. Call it once for each
// object and each of [Comparison.VersionsToRead]. It neither changes nor keeps obj.
func (k *Check) Add(obj *unstructured.Unstructured) {
	through := obj.GroupVersionKind().Version
	for _, d := range k.comparison.doubts {
		if d.through != through {
			continue
		}
		if err := k.settle(d, obj); err != nil {
			k.Unreadable(through, err.Error())
		}
	}
}

// Unreadable records that not all objects could be read through a version, or, if
// that is "", counted. The cause goes into the message of the Unverified finding.
func (k *Check) Unreadable(version, cause string) {
	if _, known := k.unreadable[version]; !known {
		k.unreadable[version] = cause
	}
}

// Findings returns all findings for the cluster, as the Safe policy has them,
// blockers first. The order in which objects arrived makes no difference.
func (k *Check) Findings() []v1alpha1.Finding {
	c := k.comparison
	findings := slices.Concat(c.findings, k.censusFindings(), k.lossFindings())
	for at, f := range k.faults {
		findings = append(findings, f.objects.attach(NewFinding(c.desired, v1alpha1.RuleInvalidObjects, v1alpha1.SeverityBlocker, at.version, string(at.path),
			fmt.Sprintf("%s be invalid in %s at %s, as %s (%s); correct %s first",
				f.objects.objects("would", "would"), at.version, subject(at.path), f.reasons, f.objects.examples, f.objects.them()))))
	}
	for version, cause := range k.unreadable {
		if version != "" {
			findings = append(findings, c.unverified(version, cause))
		}
	}
	return sorted(findings)
}

func (k *Check) settle(d doubt, obj *unstructured.Unstructured) error {
	to, err := k.comparison.after.versions[d.to].judge()
	if err != nil {
		return err
	}
	content, name := obj.Object, objectName(obj)
	if d.through != d.from {
		content = k.comparison.oldJudge(d.from).View(content)
	}
	decoded := to.Decode(content)
	k.addLosses(d, name, content, decoded)
	if !d.validity {
		return nil
	}
	faults, err := decoded.Faults()
	if err != nil || len(faults) == 0 {
		return err
	}
	// Only new harm counts. Asking last spares most checks the old schema.
	earlier, err := k.comparison.oldJudge(d.from).Decode(content).Faults()
	if err != nil {
		return err
	}
	// An object whose only faults were overflows may well be valid on its server,
	// so they excuse themselves and nothing else.
	if slices.ContainsFunc(earlier, func(f judge.Fault) bool { return !f.Overflow }) {
		return nil
	}
	faults = slices.DeleteFunc(faults, func(f judge.Fault) bool { return slices.Contains(earlier, f) })
	counted := map[fieldpath.Path]bool{}
	for _, found := range faults {
		at := place{d.to, found.Path}
		if k.faults[at] == nil {
			k.faults[at] = &fault{}
		}
		k.faults[at].reasons.add(clip(found.Reason))
		if !counted[at.path] {
			counted[at.path] = true
			k.faults[at].objects.add(d.from, name)
		}
	}
	return nil
}

// oldJudge returns a version of the old CRD. One that dates from before schemas
// had to be structural is taken to have allowed everything, so all harm is new.
func (c *Comparison) oldJudge(name string) *judge.Version {
	if v := c.before.versions[name]; v != nil {
		if j, err := v.judge(); err == nil {
			return j
		}
	}
	return judge.Unknown(c.before.crd.Spec.Group, name)
}

func (c *Comparison) unverified(version, cause string) v1alpha1.Finding {
	how := "listed"
	if version != "" {
		how = "checked through " + version
	}
	return NewFinding(c.desired, v1alpha1.RuleUnverified, v1alpha1.SeverityBlocker, version, "",
		fmt.Sprintf("the change may harm objects, and they cannot be %s: %s; put that right", how, cause))
}

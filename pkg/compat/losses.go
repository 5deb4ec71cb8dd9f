package compat

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/schemadiff"
)

// loss records the objects that lose a field: those that chose its value, and
// those that hold the old default.
type loss struct {
	chosen, defaulted sightings
}

// MayLose reports whether an object that is stored in a version of the old CRD can
// lose a field on being rewritten in the desired storage version. What a conversion
// webhook does cannot be known, and is trusted.
func (c *Comparison) MayLose(version string) bool {
	if version == c.after.storage && c.before.versions[version] == nil {
		return false // Whatever is stored in it will have been written under desired.
	}
	return !c.converts(version) && schemadiff.Risks(c.differences(version, c.after.storage))&schemadiff.Loses != 0
}

// Losses returns the DataLoss findings for rewriting one object, which was read
// through its apiVersion, in the desired storage version. They have the IDs and
// severities that a Check gives. If the desired schema is unusable, it returns an
// Unverified blocker.
func (c *Comparison) Losses(obj *unstructured.Unstructured) []v1alpha1.Finding {
	version := obj.GroupVersionKind().Version
	if c.converts(version) {
		return nil
	}
	k := c.NewCheck()
	if err := k.settle(doubt{from: version, through: version, to: c.after.storage}, obj); err != nil {
		return []v1alpha1.Finding{c.unverified(version, err.Error())}
	}
	return sorted(k.lossFindings())
}

// converts reports whether a webhook stands between a version and storage.
func (c *Comparison) converts(version string) bool {
	return version != c.after.storage && c.after.hasWebhook()
}

func (k *Check) addLosses(d doubt, name string, content judge.Object, decoded judge.Decoded) {
	if decoded.Whole(content) {
		return
	}
	c := k.comparison
	for path, chosen := range decoded.Losses(content, c.oldJudge(d.from), c.oldJudge(c.before.storage)) {
		at := place{d.to, path}
		if k.losses[at] == nil {
			k.losses[at] = &loss{}
		}
		if chosen {
			k.losses[at].chosen.add(d.from, name)
		} else {
			k.losses[at].defaulted.add(d.from, name)
		}
	}
}

func (k *Check) lossFindings() []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	for at, l := range k.losses {
		t, severity := &l.chosen, v1alpha1.SeverityWarning
		verb, advice := t.objects("sets", "set"), "remove the field from "+t.them()
		switch {
		case t.count == 0:
			t = &l.defaulted
			verb, advice = t.objects("holds", "hold")+" the default of", "make sure that nothing relies on it"
		case at.path.InStatus():
			advice = "make sure that nothing reads it"
		default:
			severity = v1alpha1.SeverityBlocker
		}
		findings = append(findings, t.attach(NewFinding(k.comparison.desired, v1alpha1.RuleDataLoss, severity, at.version, string(at.path),
			fmt.Sprintf("%s %s, which %s drops (%s); %s", verb, at.path, at.version, t.examples, advice))))
	}
	return findings
}

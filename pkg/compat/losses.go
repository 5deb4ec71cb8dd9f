package compat

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/schemadiff"
)

// loss records the objects that lose a field.
type loss struct {
	// chosen values are gone for good. Those reported through a status subresource
	// are a controller's, which works them out anew, and defaulted ones are nobody's.
	chosen, reported, defaulted sightings
	// beside is set if it takes a write through a version that does not store them.
	beside bool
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
		l := k.losses[at]
		l.beside = l.beside || d.beside
		switch {
		case !chosen:
			l.defaulted.add(d, name)
		case path.InStatus() && c.before.subresources(d.from).Status != nil:
			l.reported.add(d, name)
		default:
			l.chosen.add(d, name)
		}
	}
}

func (k *Check) lossFindings() []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	for at, l := range k.losses {
		t, severity := &l.chosen, v1alpha1.SeverityBlocker
		verb, dropper, advice := t.objects("sets", "set"), at.version, "remove the field from "+t.them()+" if the live CRD allows, or move it with a rule (crdfleet check --suggest drafts one)"
		if l.beside {
			dropper, advice = "any write through "+at.version, "add the field to "+at.version+", or add a conversion webhook"
		}
		switch {
		case l.chosen.count > 0:
		case l.reported.count > 0:
			t, severity = &l.reported, v1alpha1.SeverityWarning
			verb, advice = t.objects("sets", "set"), "make sure that nothing reads it"
		default:
			t, severity = &l.defaulted, v1alpha1.SeverityWarning
			verb, advice = t.objects("holds", "hold")+" the default of", "make sure that nothing relies on it"
		}
		findings = append(findings, t.attach(NewFinding(k.comparison.desired, v1alpha1.RuleDataLoss, severity, at.version, string(at.path),
			fmt.Sprintf("%s %s, which %s drops (%s); %s", verb, at.path, dropper, t.examples, advice))))
	}
	return findings
}

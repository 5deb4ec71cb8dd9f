package compat

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// writes records who wrote which objects through one version.
type writes struct {
	objects  tally
	managers sample
}

// AddMetadata takes the metadata of one object, read through any version. Call it once
// for each object if [Comparison.NeedsMetadata].
func (k *Check) AddMetadata(meta *metav1.ObjectMeta) {
	name := objectName(meta)
	k.all.add(name)
	for version, w := range k.writes {
		apiVersion, written := k.comparison.before.crd.Spec.Group+"/"+version, false
		for _, entry := range meta.ManagedFields {
			if entry.APIVersion == apiVersion {
				written = true
				w.managers.add(entry.Manager)
			}
		}
		if written {
			w.objects.add(name)
		}
	}
}

// censusFindings weighs each concern by the objects that were counted.
func (k *Check) censusFindings() []v1alpha1.Finding {
	c := k.comparison
	cause, unreadable := k.unreadable[""]
	var findings []v1alpha1.Finding
	mayBlock := false
	for _, n := range c.concerns {
		if f, blocks := k.ignoredStatus(n); blocks {
			findings = append(findings, f)
			continue
		}
		mayBlock = mayBlock || n.mayBlock()
		affected, how := k.affected(n)
		switch {
		case unreadable, affected.count == 0 && n.rule != v1alpha1.RuleSubresourceAdded:
			findings = append(findings, c.uncounted(n))
		case affected.count > 0:
			severity := v1alpha1.SeverityWarning
			if n.mayBlock() {
				severity = v1alpha1.SeverityBlocker
			}
			findings = append(findings, affected.attach(NewFinding(c.desired, n.rule, severity, n.version, "",
				fmt.Sprintf("%s, and %s (%s); %s", n.change, how, affected.examples, n.advice))))
		}
	}
	if unreadable && mayBlock {
		findings = append(findings, c.unverified("", cause))
	}
	return findings
}

// ignoredStatus returns the blocker for a status subresource that comes while a
// controller writes status without it. Objects that cannot be read give this finding
// and no Unverified, since a status gate answers it whatever they hold.
func (k *Check) ignoredStatus(n concern) (f v1alpha1.Finding, blocks bool) {
	if !n.readsStatus {
		return f, false
	}
	holders := k.statuses[n.version]
	how := fmt.Sprintf("%s a status (%s)", holders.objects("holds", "hold"), holders.examples)
	if holders.count == 0 {
		cause, unreadable := k.unreadable[n.version]
		if !unreadable {
			return f, false
		}
		how = fmt.Sprintf("objects that may hold a status cannot be read (%s)", cause)
	}
	return holders.attach(NewFinding(k.comparison.desired, n.rule, v1alpha1.SeverityBlocker, n.version, "",
		fmt.Sprintf("%s, and %s; set a statusGate that waits for a controller which writes to /status", n.change, how))), true
}

// affected returns the objects that a concern touches, and a clause that says how.
func (k *Check) affected(n concern) (*tally, string) {
	switch {
	case n.rule == v1alpha1.RuleDowngrade && k.comparison.before.stores(n.version):
		return &k.all, k.all.objects("may", "may") + " be stored in " + n.version
	case n.rule == v1alpha1.RuleDowngrade, n.rule == v1alpha1.RuleVersionRemoved:
		w := k.writes[n.version]
		return &w.objects, fmt.Sprintf("%s written through %s by %s", w.objects.objects("was", "were"), n.version, w.managers)
	default:
		return &k.all, k.all.objects("exists", "exist")
	}
}

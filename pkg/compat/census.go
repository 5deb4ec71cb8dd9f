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

// affected returns the objects that a concern touches, and a clause that says how.
func (k *Check) affected(n concern) (tally, string) {
	switch {
	case n.rule == v1alpha1.RuleDowngrade && k.comparison.before.stores(n.version):
		return k.all, k.all.objects("may", "may") + " be stored in " + n.version
	case n.rule == v1alpha1.RuleDowngrade, n.rule == v1alpha1.RuleVersionRemoved:
		w := k.writes[n.version]
		return w.objects, fmt.Sprintf("%s written through %s by %s", w.objects.objects("was", "were"), n.version, w.managers)
	default:
		return k.all, k.all.objects("exists", "exist")
	}
}

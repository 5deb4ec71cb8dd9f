package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// concern is a change to what is served. How much it matters depends on whether
// objects exist and who wrote them.
type concern struct {
	rule           v1alpha1.Rule
	version        string
	change, advice string
	// readsStatus is set if it also depends on whether they hold a status.
	readsStatus bool
}

func (c *Comparison) compareServing() {
	for _, v := range c.before.crd.Spec.Versions {
		switch {
		case !v.Served:
		case c.after.serves(v.Name):
			c.compareSubresources(v.Name, v.Name)
			c.compareSelectable(v.Name, v.Name)
		default:
			c.concerns = append(c.concerns, concern{
				rule: v1alpha1.RuleVersionRemoved, version: v.Name,
				change: v.Name + " is no longer served", advice: "first move its clients, and any ownerReferences to it in other sets' or built-in kinds",
			})
			// Its clients move on to the new storage version, and expect the same of it.
			if next := c.after.storage; v.Storage && c.after.serves(next) && !c.before.serves(next) {
				c.compareSubresources(v.Name, next)
				c.compareSelectable(v.Name, next)
			}
		}
	}
	if before, after := c.before.newest(), c.after.newest(); before != "" && after != "" && compareAge(after, before) < 0 {
		c.concerns = append(c.concerns, concern{
			rule: v1alpha1.RuleDowngrade, version: before,
			change: fmt.Sprintf("the newest served version goes back from %s to %s", before, after), advice: "use a release that serves " + before,
		})
	}
}

func (c *Comparison) compareSubresources(from, to string) {
	before, after := c.before.subresources(from), c.after.subresources(to)
	var gone []string
	if before.Status != nil && after.Status == nil {
		gone = append(gone, "status")
	}
	if before.Scale != nil && after.Scale == nil {
		gone = append(gone, "scale")
	}
	if len(gone) > 0 {
		c.concerns = append(c.concerns, concern{
			rule: v1alpha1.RuleSubresourceRemoved, version: to,
			change: fmt.Sprintf("%s loses the %s subresource, whose clients will get 404", to, strings.Join(gone, " and the ")),
			advice: "restore it in the CRD",
		})
	}
	if from == to && before.Status == nil && after.Status != nil {
		c.concerns = append(c.concerns, concern{
			rule: v1alpha1.RuleSubresourceAdded, version: to, readsStatus: c.before.keepsStatus(from),
			change: to + " gains the status subresource, so status written through the main resource is silently ignored",
			advice: "make sure that the controller writes to /status",
		})
	}
}

func (c *Comparison) compareSelectable(from, to string) {
	for _, field := range c.before.versions[from].SelectableFields {
		if !slices.Contains(c.after.versions[to].SelectableFields, field) {
			c.findings = append(c.findings, NewFinding(c.desired, v1alpha1.RuleSchemaChange, v1alpha1.SeverityWarning, to, fmt.Sprintf(".selectableFields[%q]", field.JSONPath),
				fmt.Sprintf("%s in %s: no longer selectable, so a list or watch that selects by it gets 400; make sure that no client does", clip(field.JSONPath), to)))
		}
	}
}

// newest returns the latest served version, or "" if none is served.
func (d definition) newest() string {
	newest := ""
	for _, v := range d.crd.Spec.Versions {
		if v.Served && (newest == "" || compareAge(v.Name, newest) > 0) {
			newest = v.Name
		}
	}
	return newest
}

// compareAge orders versions as they are released. Kubernetes' own order is by
// stability, and would call a move from v1 to v2beta1 a downgrade.
func compareAge(a, b string) int {
	major := func(name string) (n int) {
		if _, err := fmt.Sscanf(name, "v%d", &n); err != nil {
			return -1
		}
		return n
	}
	return cmp.Or(cmp.Compare(major(a), major(b)), kubeversion.CompareKubeAwareVersionStrings(a, b))
}

// mayBlock reports whether the census can turn the concern into a blocker.
func (n concern) mayBlock() bool {
	return n.rule == v1alpha1.RuleSubresourceRemoved || n.rule == v1alpha1.RuleDowngrade
}

// uncounted is the finding for a concern when no object is known to be affected.
func (c *Comparison) uncounted(n concern) v1alpha1.Finding {
	return NewFinding(c.desired, n.rule, v1alpha1.SeverityWarning, n.version, "", n.change+"; "+n.advice)
}

package compat

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
)

// Check settles a Comparison's doubts for one cluster. It keeps no object, and the
// paths that it tallies all come from the two schemas, so its size is bounded by
// theirs. It is not safe for concurrent use.
type Check struct {
	comparison *Comparison
	server     judge.Server
	convert    func(obj map[string]any) map[string]any
	losses     map[place]*loss
	faults     map[place]*fault
	all        tally
	writes     map[string]*writes
	// statuses counts the objects that hold a status, in each version where that matters.
	statuses map[string]*tally
	// unreadable maps a version, or "" for the census, to the first cause.
	unreadable map[string]string
}

// NewCheck returns a Check that has seen no object.
func (c *Comparison) NewCheck() *Check {
	k := &Check{
		comparison: c,
		losses:     map[place]*loss{},
		faults:     map[place]*fault{},
		writes:     map[string]*writes{},
		statuses:   map[string]*tally{},
		unreadable: map[string]string{},
	}
	for _, n := range c.concerns {
		k.writes[n.version] = &writes{}
		if n.readsStatus {
			k.statuses[n.version] = &tally{}
		}
	}
	return k
}

// OnServer names the cluster's Kubernetes version, as in "v1.34.3". Call it before
// [Check.Add]. Without it, or if the version cannot be read, whatever any supported
// server refuses is a blocker.
func (k *Check) OnServer(gitVersion string) { k.server = judge.ServerOf(gitVersion) }

// AfterConversion has objects judged as convert returns them, which may leave one out
// by returning nil, and must not change its argument. Call it before [Check.Add], on
// a Check of [Comparison.Converting].
func (k *Check) AfterConversion(convert func(obj map[string]any) map[string]any) { k.convert = convert }

// Add judges an object that was read through its apiVersion. Call it once for each
// object and each of [Comparison.VersionsToRead]. It neither changes nor keeps obj.
func (k *Check) Add(obj *unstructured.Unstructured) {
	through := obj.GroupVersionKind().Version
	if holders := k.statuses[through]; holders != nil && obj.Object["status"] != nil && k.comparison.oldJudge(through).HoldsStatus(obj.Object) {
		holders.add(objectName(obj))
	}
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
	findings := slices.Concat(c.findings, k.censusFindings(), k.lossFindings(), k.faultFindings())
	for version, cause := range k.unreadable {
		onlyForStatus := k.statuses[version] != nil && !slices.ContainsFunc(c.doubts, func(d doubt) bool { return d.through == version })
		if version != "" && !onlyForStatus {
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
	original := content
	if k.convert != nil {
		if content = k.convert(content); content == nil {
			return nil
		}
	}
	if d.beside {
		storage, err := k.comparison.after.versions[k.comparison.after.storage].judge()
		if err != nil {
			return err
		}
		content = storage.View(content)
		original = storage.View(original)
	}
	decoded := to.Decode(content)
	k.addLosses(d, name, content, decoded)
	return k.addFaults(d, name, original, decoded)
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
	if !strings.Contains(cause, "; ") { // Else it brings its own remedy.
		cause += "; make them readable"
	}
	return NewFinding(c.desired, v1alpha1.RuleUnverified, v1alpha1.SeverityBlocker, version, "",
		fmt.Sprintf("the change may harm objects, and they cannot be %s: %s", how, cause))
}

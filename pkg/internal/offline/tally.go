package offline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/convert"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// exampleLimit is how many places, and reasons, a finding names.
const exampleLimit = 5

// concern is what a finding's ID is made of, besides the CRD.
type concern struct {
	rule    v1alpha1.Rule
	version string
	path    fieldpath.Path
}

// verdicts are those on one manifest, with the reasons for each.
type verdicts map[concern][]string

func (v verdicts) add(c concern, reason string) { v[c] = append(v[c], reason) }

// tally counts the manifests behind a finding.
type tally struct {
	count           int
	places, reasons []string
	morePlaces      bool
}

func (k *kind) count(m convert.Manifest, found verdicts) {
	for c, reasons := range found {
		if k.tallies[c] == nil {
			k.tallies[c] = &tally{}
		}
		t := k.tallies[c]
		t.count++
		for _, reason := range slices.Sorted(slices.Values(reasons)) {
			if len(t.reasons) < exampleLimit && !slices.Contains(t.reasons, reason) {
				t.reasons = append(t.reasons, reason)
			}
		}
		if len(t.places) == exampleLimit {
			t.morePlaces = true
			continue
		}
		path := c.path
		if path == "" {
			path = ".apiVersion"
		}
		file, line := m.Position(path, c.rule == v1alpha1.RuleDataLoss)
		if place := fmt.Sprintf("%s:%d", file, line); !slices.Contains(t.places, place) {
			t.places = append(t.places, place)
		}
	}
}

func (k *kind) finding(c concern, t *tally) v1alpha1.Finding {
	them, s, places := "them", "", strings.Join(t.places, ", ")
	if t.count == 1 {
		them, s = "it", "s"
	}
	if t.morePlaces {
		places += ", …"
	}
	severity, reasons := v1alpha1.SeverityBlocker, strings.Join(t.reasons, ", ")
	var fact, advice string
	switch c.rule {
	case v1alpha1.RuleDataLoss:
		fact = fmt.Sprintf("set%s %s, which %s drops", s, c.path, c.version)
		advice = "correct or remove the field, or move it with a rule (crdfleet check --suggest drafts one)"
	case v1alpha1.RuleInvalidObjects:
		where := string(c.path)
		if c.path == fieldpath.Root {
			where = "the object's root"
		}
		fact, advice = fmt.Sprintf("would be refused by %s at %s, as %s", c.version, where, reasons), "correct "+them
	case v1alpha1.RuleVersionRemoved:
		fact = fmt.Sprintf("name%s %s, which the release does not serve", s, c.version)
		if c.version == "" {
			fact = fmt.Sprintf("name%s no version in the apiVersion", s)
		}
		advice = fmt.Sprintf("move %s to %s, as crdfleet convert does", them, k.served())
	case v1alpha1.RuleConversion:
		severity = v1alpha1.SeverityWarning
		fact, advice = "would be changed by the rules", "run crdfleet convert --write on "+them
	case v1alpha1.RuleConversionFailed:
		fact, advice = "cannot be converted, as "+reasons, "correct "+them+" or the rule"
	default:
		fact, advice = "cannot be judged, as "+reasons, "correct the CRD"
	}
	finding := compat.NewFinding(k.crd, c.rule, severity, c.version, string(c.path),
		fmt.Sprintf("%s %s (%s); %s", excerpt.Count(t.count, "manifest"), fact, places, advice))
	finding.Objects, finding.Examples = int64(t.count), t.places
	return finding
}

// served names the version to move to.
func (k *kind) served() string {
	name := "a version that is served"
	for _, version := range k.crd.Object().Spec.Versions {
		if version.Served && version.Storage {
			name = version.Name
		}
	}
	return name
}

package report

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Trace is how listing the objects behind a finding went on one cluster.
type Trace struct {
	Cluster
	Listed int64
}

// Traced returns what there is to say beside the list. Its error says that the list
// may lack objects, or that no cluster has the finding.
func Traced(id string, traces []Trace) (notes []string, err error) {
	var (
		subject string
		rule    v1alpha1.Rule
		total   int64
		errs    []error
	)
	found := map[string]v1alpha1.Finding{}
	for _, trace := range traces {
		for _, crd := range trace.CRDs {
			if i := slices.IndexFunc(crd.Findings, func(f v1alpha1.Finding) bool { return f.ID == id }); i >= 0 {
				subject, rule, found[trace.Name] = crd.Name, crd.Findings[i].Rule, crd.Findings[i]
			}
		}
	}
	for _, trace := range traces {
		f, has := found[trace.Name]
		total += f.Objects
		switch why := trace.unjudged(subject, id, has); {
		case trace.Failed:
			errs = append(errs, fmt.Errorf("%s: %s", trace.Name, trace.Message))
		case why != "":
			errs = append(errs, fmt.Errorf("%s: not all objects were judged: %s", trace.Name, why))
		case f.Severity == v1alpha1.SeverityWaived && f.Objects > 0 && len(f.Examples) == 0:
			errs = append(errs, fmt.Errorf("%s: the waived change has been made, so the %s that it counted can no longer be told from the others", trace.Name, excerpt.Count(f.Objects, "object")))
		case f.Objects != trace.Listed:
			notes = append(notes, fmt.Sprintf("%s: objects changed meanwhile: %d were counted, and %d listed", trace.Name, f.Objects, trace.Listed))
		}
	}
	switch {
	case subject == "" && len(errs) < len(traces):
		errs = append(errs, fmt.Errorf("%s matches no finding on %s; an ID changes whenever its CRD does, and a finding ends when its objects are mended or the change is made",
			id, excerpt.Count(len(traces)-len(errs), "cluster")))
	case subject != "" && total == 0:
		notes = append(notes, fmt.Sprintf("%s is a %s finding about %s, and counts no objects", id, rule, subject))
	}
	return notes, errors.Join(errs...)
}

// unjudged returns the message of a finding that kept objects of a CRD, or for "" of any,
// from being looked at. Where the finding that is traced was made, only a failed list can have.
func (t Trace) unjudged(subject, id string, made bool) string {
	for _, crd := range t.CRDs {
		for _, f := range crd.Findings {
			stops := f.Rule == v1alpha1.RuleRejected || f.Rule == v1alpha1.RuleImmutableChange
			if (subject == "" || subject == crd.Name) && f.ID != id && (f.Rule == v1alpha1.RuleUnverified || stops && !made) {
				return crd.Name + ": " + f.Message
			}
		}
	}
	return ""
}

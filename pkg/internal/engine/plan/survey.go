package plan

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// AskSurvey asks what a conversion would do to the objects.
type AskSurvey struct{ Conversion conversion.Conversion }

// Survey is what a conversion would do to a CRD's objects.
type Survey struct {
	// Changing has those that it changes.
	Changing Tally
	// Writers names the first field managers that own an old field.
	Writers  []string
	Failures []Failure
	// MayNotWrite names the resource for which the right to patch is missing, and Grant
	// says how to get it.
	MayNotWrite, Grant string
	// Err is set if the objects could not be listed.
	Err error
}

// Tally counts objects, and names the first few.
type Tally struct {
	Objects  int64
	Examples []string
}

// Add counts one more.
func (t *Tally) Add(name string) {
	t.Objects, t.Examples = t.Objects+1, excerpt.First(t.Examples, name, 5)
}

// Failure is the objects that cannot be converted for one field's sake, and the first reason.
type Failure struct {
	Path   fieldpath.Path
	Reason string
	Tally
}

func (f Failure) String() string {
	return fmt.Sprintf("%s cannot be converted (%s): %s", excerpt.Count(f.Objects, "object"), list(f.Examples), f.Reason)
}

// NoteFailure returns failures with one more object.
func NoteFailure(failures []Failure, name string, cause *conversion.Failure) []Failure {
	i := 0
	for i < len(failures) && failures[i].Path != cause.Path {
		i++
	}
	if i == len(failures) {
		failures = append(failures, Failure{Path: cause.Path})
	}
	if failures[i].Add(name); failures[i].Examples[0] == name {
		failures[i].Reason = cause.Reason
	}
	return failures
}

func (s Survey) idle() bool { return s.Err == nil && s.Changing.Objects == 0 && len(s.Failures) == 0 }

func failureFindings(desired *manifest.CRD, failures []Failure) (findings []v1alpha1.Finding) {
	for _, failure := range failures {
		findings = append(findings, failure.attach(compat.NewFinding(desired, v1alpha1.RuleConversionFailed, v1alpha1.SeverityBlocker, "", string(failure.Path), failure.String())))
	}
	return findings
}

func (t Tally) attach(f v1alpha1.Finding) v1alpha1.Finding {
	f.Objects, f.Examples = t.Objects, t.Examples
	return f
}

func (r route) surveyFindings(s Survey) []v1alpha1.Finding {
	findings := failureFindings(r.Desired, s.Failures)
	failed := func(message string) {
		findings = append(findings, s.Changing.attach(compat.NewFinding(r.Desired, v1alpha1.RuleConversionFailed, v1alpha1.SeverityBlocker, r.from, "", message)))
	}
	changing := fmt.Sprintf("%s (%s)", excerpt.Count(s.Changing.Objects, "object"), list(s.Changing.Examples))
	switch {
	case s.Err != nil:
		failed(fmt.Sprintf("its objects have to be converted, and cannot be listed: %v", s.Err))
	case s.Changing.Objects == 0:
	case s.MayNotWrite != "" && r.conversion.holds:
		failed(fmt.Sprintf("%s cannot be converted without the permission to patch %s in all namespaces; %s", changing, s.MayNotWrite, s.Grant))
	case s.MayNotWrite != "":
		failed(fmt.Sprintf("the values of %s cannot be saved without the permission to patch %s in all namespaces; %s, or %s", changing, s.MayNotWrite, s.Grant, conversion.GoWithout))
	default:
		message := changing + " will change, which raises their generation and wakes their operator"
		if r.conversion.Save {
			message += "; the old values are saved in their annotation " + v1alpha1.AnnotationSaved
		}
		if len(s.Writers) > 0 {
			message += "; old fields are still owned by " + excerpt.List(s.Writers, 5) + ", whose manifests crdfleet convert can convert"
		}
		findings = append(findings, s.Changing.attach(compat.NewFinding(r.Desired, v1alpha1.RuleConversion, v1alpha1.SeverityWarning, "", "", message)))
	}
	return findings
}

package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// GitHub's runner keeps so many annotations of each level from a step, and so many
// characters of each. It drops the rest without a word.
const (
	maxAnnotations      = 10
	maxAnnotationLength = 4096
)

// Place is a line of a file in the repository. The zero value is none.
type Place struct {
	File string
	Line int
}

// A Locator returns the lines that a finding of a CRD is about, if it knows of any.
type Locator func(crd string, f v1alpha1.Finding) []Place

type annotation struct {
	Place
	title string
	lines []string
}

// Annotations returns the outline as workflow commands for GitHub Actions: a notice
// with the verdict and the changes, errors for blockers and failures, and warnings for the rest.
func (o Outline) Annotations(locate Locator) string {
	short := o.Abridged()
	verdict := annotation{title: o.title, lines: []string{string(o.state) + ": " + o.verdict}}
	var failures []annotation
	for _, s := range short.standings {
		text := strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", s.subject(), s.state, bracketed(s.summary), s.names()))
		if verdict.lines = append(verdict.lines, text); s.state == v1alpha1.StateFailed || s.state == v1alpha1.StateUnknown {
			failures = append(failures, annotation{title: o.title + ": " + string(s.state), lines: []string{text}})
		}
	}
	verdict.lines = slices.Concat(verdict.lines, short.notes, []string{short.counted})
	for _, s := range o.next {
		verdict.lines = append(verdict.lines, s.Purpose+":", "  "+s.Command)
	}
	changes := terminal.NewPage(io.Discard)
	for _, e := range short.entries {
		e.describe(changes)
	}
	verdict.lines = slices.Concat(verdict.lines, strings.Split(changes.String(), "\n"), []string{short.omitted})

	warnings := o.warnings.items
	if o.sawObjects {
		warnings = slices.DeleteFunc(slices.Clone(warnings), o.repeatsChange)
	}
	return verdict.command("notice") + commands("error", o.blockers.items, failures, locate) + commands("warning", warnings, nil, locate)
}

// commands gives each finding one annotation before any gets a second, and uses the
// last to list those that got none.
func commands(level string, findings []finding, others []annotation, locate Locator) string {
	isChange := map[v1alpha1.Rule]int{v1alpha1.RuleSchemaChange: 1}
	findings = slices.SortedStableFunc(slices.Values(findings), func(a, b finding) int { return cmp.Compare(isChange[a.Rule], isChange[b.Rule]) })
	var first, further []annotation
	for i, f := range findings {
		f.brief = true
		a := annotation{title: fmt.Sprintf("%s %s %s in %s", f.Severity, f.Rule, f.ID, f.CRD), lines: slices.Concat([]string{f.fact}, f.where(), []string{f.advice})}
		first = append(first, a)
		if i >= maxAnnotations {
			continue
		}
		for j, place := range locate(f.CRD, f.Finding) {
			if a.Place = place; j == 0 {
				first[i] = a
			} else {
				further = append(further, a)
			}
		}
	}
	all := slices.Concat(first, others)
	if len(all) > maxAnnotations {
		rest := all[maxAnnotations-1:]
		last := annotation{title: excerpt.Count(len(rest), "more "+level), lines: []string{"GitHub has no room to annotate these. --full, without -o github, shows all."}}
		for _, a := range rest {
			last.lines = append(last.lines, a.title+": "+a.lines[0])
		}
		all = append(all[:maxAnnotations-1], last)
	}
	all = append(all, further...)
	var text strings.Builder
	for _, a := range all[:min(len(all), maxAnnotations)] {
		text.WriteString(a.command(level))
	}
	return text.String()
}

var (
	dataEscapes     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func (a annotation) command(level string) string {
	var lines []string
	for _, text := range a.lines {
		if text != "" {
			lines = append(lines, terminal.Escape(text))
		}
	}
	place := ""
	if a.File != "" {
		place = fmt.Sprintf("file=%s,line=%d,", propertyEscapes.Replace(a.File), a.Line)
	}
	const maxTitle = 255
	return fmt.Sprintf("::%s %stitle=%s::%s\n", level, place, propertyEscapes.Replace(excerpt.Text(terminal.Escape(a.title), maxTitle)),
		dataEscapes.Replace(excerpt.Text(strings.Join(lines, "\n"), maxAnnotationLength)))
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// ruleCount is how many objects a conversion rule changes on a group of clusters.
type ruleCount struct {
	rule    string
	objects int64
	// each has the count of each cluster, if there are several.
	each []string
}

func countRules(group []placement) []ruleCount {
	counts := make([]ruleCount, len(group[0].Rules))
	for _, p := range group {
		for i, own := range p.Rules {
			counts[i].rule, counts[i].objects = own.Rule, counts[i].objects+own.Objects
			if len(group) > 1 && own.Objects > 0 {
				counts[i].each = append(counts[i].each, fmt.Sprintf("%d on %s", own.Objects, p.cluster))
			}
		}
	}
	return counts
}

func (r ruleCount) counts() string {
	if len(r.each) == 0 {
		return excerpt.Count(r.objects, "object")
	}
	return fmt.Sprintf("%s (%s)", excerpt.Count(r.objects, "object"), strings.Join(r.each, ", "))
}

func (r ruleCount) String() string { return r.rule + ": " + r.counts() }

func (e *entry) abridgeRules() {
	e.rules = slices.Clone(e.rules)
	for i, r := range e.rules {
		if len(r.each) > keepClusters {
			e.rules[i].each = append(slices.Clone(r.each[:keepClusters]), more(amount{len(r.each) - keepClusters, "cluster"}))
		}
	}
}

type sample struct {
	cluster string
	crdsync.Sample
}

// describe writes the object as a diff.
func (s sample) describe(page *terminal.Page) {
	lines := func(obj map[string]any) []string {
		text, _ := yaml.Marshal(obj) // It came from JSON.
		return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
	before, after := lines(s.Before), lines(s.After)
	show := func(style terminal.Style, sign string, lines []string) {
		for _, text := range lines {
			line(page, style, entryIndent, sign+" "+text)
		}
	}
	line(page, terminal.Bold, entryIndent, s.Name+" on "+s.cluster)
	const context = 3
	for i, hunk := range difflib.NewMatcher(before, after).GetGroupedOpCodes(context) {
		if i > 0 {
			show(terminal.Faint, " ", []string{"…"})
		}
		for _, op := range hunk {
			if op.Tag == 'e' {
				show(terminal.Faint, " ", before[op.I1:op.I2])
			} else {
				show(terminal.Red, "-", before[op.I1:op.I2])
				show(terminal.Green, "+", after[op.J1:op.J2])
			}
		}
	}
}

package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Drafts are Conversion documents for a person to review.
type Drafts struct {
	// YAML loads as it is beside the release, in place of any document for the same CRD.
	YAML string
	// Likely counts the drafted rules, and Open those that are commented out.
	Likely, Open int
	// Webhooks names the CRDs that are left to their conversion webhooks.
	Webhooks []string
}

// Draft drafts the rules that the release's CRDs still lack to take over the objects of earlier.
func Draft(earlier []*manifest.CRD, release *manifest.Bundle) Drafts {
	var result Drafts
	for _, before := range earlier {
		desired := release.Get(before.Name())
		if desired == nil {
			continue
		}
		t := Follow(before, desired)
		drafts := t.drafts()
		switch {
		case drafts == nil:
		case LeftToWebhook(before, desired):
			result.Webhooks = append(result.Webhooks, desired.Name())
		default:
			result.add(t, desired, drafts)
		}
	}
	return result
}

// LeftToWebhook reports whether a webhook takes objects to the new storage version.
func LeftToWebhook(earlier, desired *manifest.CRD) bool {
	how := desired.Object().Spec.Conversion
	return how != nil && how.Strategy == apiextensionsv1.WebhookConverter && storageVersion(earlier) != storageVersion(desired)
}

func (d *Drafts) add(t *Trace, crd *manifest.CRD, drafts []draft) {
	// A schema may have fields that no rule can name, and what is printed has to load.
	parsed, err := conversion.Parse(t.rules)
	if err == nil {
		err = parsed.Check(t.after)
	}
	lines := []string{"apiVersion: " + v1alpha1.GroupVersion.String(), "kind: " + v1alpha1.KindConversion, "metadata:", "  name: " + crd.Name(), "spec:", "  rules:"}
	if crd.Rules() != nil {
		lines = append(lines, "    # The rules that the source has. This document takes the place of theirs.")
	}
	for _, rule := range crd.Rules() {
		lines = append(lines, ruleLines(rule, "    ")...)
	}
	for _, draft := range drafts {
		margin, count := "    ", &d.Likely
		if draft.open || err != nil {
			margin, count = "    # ", &d.Open
		}
		lines = append(append(lines, "    # "+terminal.Escape(draft.why)), ruleLines(draft.rule, margin)...)
		*count++
	}
	// A Conversion with no rules does not load.
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "    - ") }) {
		for i, line := range lines[:6] {
			lines[i] = "# " + line
		}
	}
	d.YAML += "---\n" + strings.Join(lines, "\n") + "\n"
}

func ruleLines(rule v1alpha1.ConversionRule, margin string) (lines []string) {
	add := func(key, value string) {
		dash := "  "
		if lines == nil {
			dash = "- "
		}
		lines = append(lines, fmt.Sprintf("%s%s%s: %s", margin, dash, key, value))
	}
	for _, text := range [][2]string{{"from", rule.From}, {"to", rule.To}, {"when", rule.When}, {"value", rule.Value}} {
		if barePath.MatchString(text[1]) {
			add(text[0], text[1])
		} else if text[1] != "" {
			add(text[0], strconv.Quote(text[1]))
		}
	}
	if rule.Drop {
		add("drop", "true")
	}
	if rule.Overwrite {
		add("overwrite", "true")
	}
	return lines
}

var barePath = regexp.MustCompile(`^\.[a-z]\w*[.\[][\w.*\[\]-]+$`)

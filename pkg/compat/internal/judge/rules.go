package judge

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// rules are the CEL rules of a schema, by their labels' numbers.
type rules []rule

type rule struct {
	text, message   string
	optionalOldSelf bool
}

const labelPrefix = "rule #"

// labelRules replaces the message of every CEL rule by a label. The server ends each
// error with it, which tells the rule without a word from the object.
func labelRules(structural *structuralschema.Structural) rules {
	var all rules
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	visitor := structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		s.XValidations = slices.Clone(s.XValidations) // They may still be the CRD's own.
		for i := range s.XValidations {
			r := &s.XValidations[i]
			all = append(all, rule{oneLine(r.Rule), oneLine(cmp.Or(r.Message, r.Rule)), ptr.Deref(r.OptionalOldSelf, false)})
			r.Message = labelPrefix + strconv.Itoa(len(all)-1)
			r.MessageExpression = "" // It exists to quote the object.
			r.Reason = nil           // One reason's error carries no message.
		}
		return len(s.XValidations) > 0
	}}
	visitor.Visit(structural)
	return all
}

// fault words an error of the CEL validator.
func (all rules) fault(err *field.Error) Fault {
	const cannotRun = "a CEL rule cannot be evaluated"
	start := strings.LastIndex(err.Detail, labelPrefix)
	if start < 0 {
		return Fault{Reason: cannotRun, kind: ruleCannotRun}
	}
	i, failed := strconv.Atoi(err.Detail[start+len(labelPrefix):])
	switch {
	case failed != nil || i < 0 || i >= len(all):
		return Fault{Reason: cannotRun, kind: ruleCannotRun}
	case start == 0:
		return Fault{Reason: "a CEL rule fails: " + all[i].message, rule: all[i].text, kind: ruleFails}
	default:
		return Fault{Reason: cannotRun + ": " + all[i].message, rule: all[i].text, kind: ruleCannotRun}
	}
}

package shape

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// A fence is a CEL rule that refuses new values. These texts are stored in CRDs,
// and are what tells crdfleet's rules from their authors'.
const (
	fenceMessage = "crdfleet is removing this field from the CRD, so its value would be lost"
	movedMessage = "crdfleet has moved this field to "
	sealMessage  = "crdfleet is deleting this CRD, so the object would be lost"
	trialMessage = "crdfleet is trying this version's conversion webhook, which has lost values before"
)

// TrialName is the generateName with which a dry run passes an [Embargo]. A rule can
// see nothing else of an object's metadata but its name.
const TrialName = "crdfleet-trial-"

// Fence returns s with new values refused in those of the doomed fields that final
// lacks. A field's default still passes. whither says where a field has moved, if it has.
func Fence(s, final Schema, doomed []fieldpath.Path, whither func(fieldpath.Path) fieldpath.Path) Schema {
	doomed = slices.DeleteFunc(slices.Clone(doomed), func(path fieldpath.Path) bool { return holds(final, path) })
	// The server puts a default to the rules beneath it, and would refuse the CRD.
	preset := map[fieldpath.Path]bool{}
	var visit func(fieldpath.Path, Schema) Schema
	visit = func(path fieldpath.Path, s Schema) Schema {
		if slices.ContainsFunc(doomed, func(p fieldpath.Path) bool { return p.Contains(path) }) {
			if rule := refusal(&s); rule != "" && !preset[path] {
				if to := whither(path); to != "" {
					return withRule(s, rule, movedMessage+string(to))
				}
				return withRule(s, rule, fenceMessage)
			}
			if !typed(&s) && s.Default == nil && !preset[path] && s.Not == nil {
				s.Not = &Schema{} // CEL cannot see such a field, and no value passes this.
				return s
			}
		} else if !slices.ContainsFunc(doomed, path.Contains) {
			return s
		}
		var value any
		if s.Default != nil && json.Unmarshal(s.Default.Raw, &value) == nil {
			notePaths(path, value, &s, preset)
		}
		return mapChildren(path, s, visit)
	}
	return visit(fieldpath.Root, s)
}

func notePaths(path fieldpath.Path, value any, s *Schema, paths map[fieldpath.Path]bool) {
	paths[path] = true
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			path, field := Field(path, s, key)
			notePaths(path, child, field, paths)
		}
	case []any:
		for _, item := range value {
			notePaths(path.Each(), item, Item(s), paths)
		}
	}
}

// holds reports whether s has a schema for the field at path.
func holds(s Schema, path fieldpath.Path) bool {
	found := false
	var visit func(fieldpath.Path, Schema) Schema
	visit = func(at fieldpath.Path, s Schema) Schema {
		if found = found || at == path; !found && at.Contains(path) {
			mapChildren(at, s, visit)
		}
		return s
	}
	visit(fieldpath.Root, s)
	return found
}

// refusal returns a rule that no value but the field's default passes, or "".
func refusal(s *Schema) string {
	switch {
	case !typed(s):
	case s.Default == nil:
		return "false"
	case s.Type == "boolean", s.Type == "integer", s.Type == "string" && s.Format == "":
		return "self == " + string(s.Default.Raw)
	case s.Type == "number":
		return "double(self) == double(" + string(s.Default.Raw) + ")"
	}
	return ""
}

// typed reports whether CEL can be used on a field.
func typed(s *Schema) bool {
	switch {
	case items(s) != nil:
		return typed(items(s))
	case values(s) != nil:
		return typed(values(s))
	}
	return s.Type != "" || s.XIntOrString
}

func withRule(s Schema, rule, message string) Schema {
	if added := (apiextensionsv1.ValidationRule{Rule: rule, Message: message}); !slices.Contains(s.XValidations, added) {
		s.XValidations = append(slices.Clip(s.XValidations), added)
	}
	return s
}

// Seal returns s with every new object refused.
func Seal(s Schema) Schema { return withRule(s, "false", sealMessage) }

// Embargo returns s with every write refused, but for a dry run under [TrialName].
func Embargo(s Schema) Schema {
	return withRule(s, "has(self.metadata.generateName) && self.metadata.generateName == '"+TrialName+"'", trialMessage)
}

// Lift returns s without any of these rules, and the places that had one.
func Lift(s Schema) (Schema, []fieldpath.Path) {
	ours := func(rule apiextensionsv1.ValidationRule) bool {
		return rule.Message == fenceMessage || strings.HasPrefix(rule.Message, movedMessage) || rule.Message == sealMessage || rule.Message == trialMessage
	}
	var lifted []fieldpath.Path
	var visit func(fieldpath.Path, Schema) Schema
	visit = func(path fieldpath.Path, s Schema) Schema {
		if slices.ContainsFunc(s.XValidations, ours) {
			lifted = append(lifted, path)
			s.XValidations = slices.DeleteFunc(slices.Clone(s.XValidations), ours)
		}
		if s.Not != nil && reflect.DeepEqual(*s.Not, Schema{}) {
			lifted, s.Not = append(lifted, path), nil
		}
		return mapChildren(path, s, visit)
	}
	s = visit(fieldpath.Root, s)
	slices.Sort(lifted)
	return s, lifted
}

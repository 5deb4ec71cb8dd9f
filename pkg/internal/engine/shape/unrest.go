package shape

import (
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// unrest is what a conversion changes at or beneath one node of a schema.
type unrest struct {
	here bool
	// fields names those beneath it that change, and holders those on the way to them.
	fields, holders []string
}

func (u unrest) any() bool { return u.here || len(u.fields)+len(u.holders) > 0 }

// note takes in a field that a conversion touches.
func (u *unrest) note(node, touched fieldpath.Path) {
	if touched.Covers(node) {
		u.here = true
	} else if node.Covers(touched) {
		rest := touched.Segments()[len(node.Segments()):]
		beneath := unrest{here: true}
		for _, segment := range slices.Backward(rest[1:]) {
			var above unrest
			above.add(segment.Key, beneath)
			beneath = above
		}
		u.add(rest[0].Key, beneath)
	}
}

// add takes in what changes in a field, or in the items if name is "".
func (u *unrest) add(name string, beneath unrest) {
	u.fields, u.holders = append(u.fields, beneath.fields...), append(u.holders, beneath.holders...)
	switch {
	case name == "":
		u.here = u.here || beneath.here
	case beneath.here:
		u.fields = append(u.fields, name)
	case beneath.any():
		u.holders = append(u.holders, name)
	}
}

func transitional(rule apiextensionsv1.ValidationRule) bool {
	return strings.Contains(rule.Rule, "oldSelf")
}

var word = regexp.MustCompile(`\w+\.?`)

// trips reports whether a rule may refuse the change, or an object in the middle of
// it: it names a field that changes, or compares with its past all that holds one.
func (u unrest) trips(rule apiextensionsv1.ValidationRule) bool {
	names := func(all []string, used string) bool {
		return slices.ContainsFunc(all, func(name string) bool {
			escaped, _ := apiservercel.Escape(name)
			return used == name || used == escaped
		})
	}
	return u.any() && slices.ContainsFunc(word.FindAllString(rule.Rule, -1), func(used string) bool {
		return names(u.fields, strings.TrimSuffix(used, ".")) || transitional(rule) && (u.here || used == "oldSelf" || names(u.holders, used))
	})
}

package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Select returns a bundle of the CRDs whose names match a pattern of include,
// or of all if it is empty, less those that match a pattern of exclude. In a
// pattern, * stands for any text. A CRD that is left out takes its rules with it,
// and any fault that [ParseDraft] found in it.
//
// It is an error for a pattern to match none of b's CRDs, since that is how a
// misspelling or a renamed CRD shows, and for no CRD to be left.
func (b *Bundle) Select(include, exclude []string) (*Bundle, error) {
	included, err := b.matching(include...)
	if err != nil {
		return nil, fmt.Errorf("include: %w", err)
	}
	excluded, err := b.matching(exclude...)
	if err != nil {
		return nil, fmt.Errorf("exclude: %w", err)
	}
	leftOut := func(name string) bool { return len(include) > 0 && !included[name] || excluded[name] }
	kept, rest := slices.DeleteFunc(b.CRDs(), func(crd *CRD) bool { return leftOut(crd.Name()) }), b.leftovers
	rest.faulty = slices.DeleteFunc(slices.Clone(b.faulty), func(crd faultyCRD) bool { return leftOut(crd.name) })
	if len(kept)+len(rest.faulty) == 0 {
		return nil, errors.New("include and exclude leave no CRD")
	}
	return newBundle(kept, rest)
}

// A faultyCRD is one of which no more than the name could be read.
type faultyCRD struct {
	name string
	err  error
}

// CheckCRDs returns the first fault among the CRDs of [ParseDraft] that are still
// selected. Until it has passed, [Bundle.CRDs] may lack some of them, or all.
func (b *Bundle) CheckCRDs() error {
	if len(b.faulty) == 0 {
		return nil
	}
	return excerpt.Escaped(b.faulty[0].err)
}

func (b *Bundle) isFaulty(name string) bool {
	return slices.ContainsFunc(b.faulty, func(crd faultyCRD) bool { return crd.name == name })
}

func (b *Bundle) matching(patterns ...string) (map[string]bool, error) {
	var names []string
	for _, crd := range b.crds {
		names = append(names, crd.Name())
	}
	for _, crd := range b.faulty {
		names = append(names, crd.name)
	}
	matched := map[string]bool{}
	for _, pattern := range patterns {
		expression, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("%q is not a pattern: %w", pattern, err)
		}
		found := false
		for _, name := range names {
			if expression.MatchString(name) {
				matched[name], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("%q matches no CRD; use a whole name, such as %s, or * for any text", pattern, excerpt.Escape(names[0]))
		}
	}
	return matched, nil
}

package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Select returns a bundle of the CRDs whose names match a pattern of include,
// or of all if it is empty, less those that match a pattern of exclude. In a
// pattern, * stands for any text. A CRD that is left out takes its rules with it.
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
	kept := slices.DeleteFunc(b.CRDs(), func(crd *CRD) bool { return len(include) > 0 && !included[crd] || excluded[crd] })
	if len(kept) == 0 {
		return nil, errors.New("include and exclude leave no CRD")
	}
	return newBundle(kept, b.leftovers)
}

func (b *Bundle) matching(patterns ...string) (map[*CRD]bool, error) {
	matched := map[*CRD]bool{}
	for _, pattern := range patterns {
		expression, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("%q is not a pattern: %w", pattern, err)
		}
		found := false
		for _, crd := range b.crds {
			if expression.MatchString(crd.Name()) {
				matched[crd], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("%q matches no CRD; use a whole name, such as %s, or * for any text", pattern, b.crds[0].Name())
		}
	}
	return matched, nil
}

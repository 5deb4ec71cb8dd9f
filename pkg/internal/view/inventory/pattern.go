package inventory

import (
	"fmt"
	"path"
	"regexp"
	"slices"
)

// Patterns choose CRDs by name, with * for any text. None at all choose every CRD.
type Patterns []string

var patternSyntax = regexp.MustCompile(`^[a-z0-9.*-]+$`)

// Validate refuses a pattern that no CRD's name could match.
func (p Patterns) Validate() error {
	for _, pattern := range p {
		if !patternSyntax.MatchString(pattern) {
			return fmt.Errorf("%q can match no CRD; use a whole name, such as widgets.example.com, with * for any text", pattern)
		}
	}
	return nil
}

// Idle returns the patterns that match no CRD of an inventory.
func (p Patterns) Idle(inventory Inventory) []string {
	return slices.DeleteFunc(slices.Clone(p), func(pattern string) bool {
		return slices.ContainsFunc(inventory.CRDs, func(crd CRD) bool { return Patterns{pattern}.match(crd.Name) })
	})
}

func (p Patterns) match(name string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(pattern string) bool {
		matched, err := path.Match(pattern, name)
		return matched && err == nil
	})
}

// Package excerpt shortens text and lists, so that what a member says cannot
// make a status or a message grow without bound.
package excerpt

import (
	"fmt"
	"slices"
	"strings"
)

// Text returns s in at most limit bytes of valid UTF-8, marking a cut.
func Text(s string, limit int) string {
	const mark = "…"
	if len(s) <= limit {
		return strings.ToValidUTF8(s, "?")
	}
	return strings.ToValidUTF8(s[:limit-len(mark)], "") + mark
}

// List joins the first limit items and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Digest returns enough of a digest to tell revisions apart, and to name one
// to approve or roll back to.
func Digest(digest string) string {
	return fmt.Sprintf("%.12s", strings.TrimPrefix(digest, "sha256:"))
}

// Count writes n with its noun, as in "1 object" and "2 objects".
func Count[N int | int32 | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// First adds an item to a sorted list, and keeps the first few. The result does not
// depend on the order in which items arrive.
func First(sorted []string, item string, limit int) []string {
	if i, found := slices.BinarySearch(sorted, item); !found {
		sorted = slices.Insert(sorted, i, item)
	}
	return sorted[:min(len(sorted), limit)]
}

package fieldpath_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/test/mutate"
)

func FuzzAPathHasOneSpelling(f *testing.F) {
	mutate.Add(f, 3000, ".", ".spec.rules[*].timeout", `.metadata.labels["example.com/tier"]`, `.["a b"][*][""].c`, `.a["\u00e9\"]"]["*"].*`)
	f.Fuzz(func(t *testing.T, text string) {
		path, err := fieldpath.Parse(text)
		if err != nil {
			return
		}
		if again, err := fieldpath.Parse(string(path)); err != nil || again != path {
			t.Fatalf("%q reads as %q, and that as %q, %v", text, path, again, err)
		}
		segments := path.Segments()
		for i := range segments {
			if above := fieldpath.Join(segments[:i]); !above.Contains(path) || !above.Covers(path) || path.Contains(above) || path.Covers(above) {
				t.Errorf("%q is not strictly above %q", above, path)
			}
		}
	})
}

func FuzzAnyKeysMakeAPath(f *testing.F) {
	mutate.Add(f, 3000, "spec,size", "a.b,[*],", `"],*,a b`)
	f.Fuzz(func(t *testing.T, keys string) {
		path := fieldpath.Root
		var want []fieldpath.Segment
		for key := range strings.SplitSeq(keys, ",") {
			if longer := path.Child(key + "x"); path.Child(key).Contains(longer) || path.Child(key).Overlaps(longer) {
				t.Errorf("%q is taken to lie under its sibling %q", longer, key)
			}
			path, want = path.Child(key), append(want, fieldpath.Segment{Key: key})
		}
		if got := path.Segments(); !slices.Equal(got, want) {
			t.Errorf("%q reads as %#v, want %#v", path, got, want)
		}
	})
}

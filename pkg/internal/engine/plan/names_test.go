package plan

import (
	"fmt"
	"strings"
	"testing"
)

func TestNamesAreFreeOnlyIfTheServerWouldComeToAcceptThem(t *testing.T) {
	// Each CRD is given as its short names now, and then.
	for name, tc := range map[string]struct {
		crds map[string][2]string
		want string
	}{
		"a free name":             {map[string][2]string{"a": {"", "x"}, "b": {"y", "y"}}, ""},
		"another's name":          {map[string][2]string{"a": {"", "y"}, "b": {"y", "y"}}, "collides with b"},
		"one that is given up":    {map[string][2]string{"a": {"", "y"}, "b": {"y", ""}}, ""},
		"one that is handed down": {map[string][2]string{"a": {"x", "y"}, "b": {"y", "z"}, "c": {"z", ""}}, ""},
		"a swap":                  {map[string][2]string{"a": {"x", "y"}, "b": {"y", "x"}}, "held by b"},
		"a ring":                  {map[string][2]string{"a": {"x", "y"}, "b": {"y", "z"}, "c": {"z", "x"}}, "held by b"},
		"its own singular":        {map[string][2]string{"a": {"", "a"}}, "its own"},
		"which it already has":    {map[string][2]string{"a": {"a", "a x"}}, ""},
	} {
		group := GroupNames{}
		for crd, short := range tc.crds {
			names := func(short string) crdNames {
				return crdNames{Plural: crd + "s", Singular: crd, Kind: strings.ToUpper(crd), ListKind: strings.ToUpper(crd) + "List", ShortNames: strings.Fields(short)}
			}
			group[crd] = Names{Accepted: names(short[0]), Wanted: names(short[1])}
		}
		if got := group.Collision("a"); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestOnlyTheHoldersOfACRDsNamesArePlayedThrough(t *testing.T) {
	group := GroupNames{}
	for i := range 1000 {
		names := crdNames{Plural: fmt.Sprint("p", i), Singular: fmt.Sprint("s", i), Kind: fmt.Sprint("K", i), ListKind: fmt.Sprint("L", i)}
		group[fmt.Sprint(i)] = Names{Wanted: names, Accepted: names}
	}
	asker := group["0"]
	asker.Wanted.ShortNames = []string{"s7"}
	group["0"] = asker
	if got := group.awaitedBy("0"); len(got) != 2 || got["7"].Accepted.Singular != "s7" {
		t.Errorf("got %v, want the CRD and the holder of s7", got)
	}
}

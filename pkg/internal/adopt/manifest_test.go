package adopt

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyThePickedCRDLeavesAManifest(t *testing.T) {
	const (
		crd    = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a\n"
		keep   = "  annotations: {helm.sh/resource-policy: keep}\n"
		inline = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a, annotations: {helm.sh/resource-policy: keep}}}"
		other  = "---\n# Source: x\nkind:   ConfigMap\ndata:\n  crd: |\n    ---\n    kind: CustomResourceDefinition\n"
	)
	sibling := "---\n" + strings.Replace(crd, "name: a", "name: b", 1)
	for name, tc := range map[string]struct {
		manifest, want string
		how            hold
	}{
		"between others":  {other + "---\n# Source: y\n" + crd + sibling, other + sibling, held},
		"alone":           {crd, "", held},
		"kept":            {crd + keep, "", heldAndKept},
		"CRLF":            {strings.ReplaceAll("---\n"+crd, "\n", "\r\n") + other, other, held},
		"on the marker":   {"--- " + inline + "\n" + other, other, heldAndKept},
		"v1beta1":         {strings.Replace(crd, "/v1", "/v1beta1", 1), "", held},
		"another group's": {strings.Replace(crd, "k8s.io", "example.com", 1), strings.Replace(crd, "k8s.io", "example.com", 1), notHeld},
		"nested lists":    {"{kind: List, items: [{kind: List, items: [" + inline + "]}]}", "", held},
		"typed list":      {"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinitionList, items: [{metadata: {name: a}}]}", "", held},
		"list with more":  {"{kind: List, items: [" + inline + ", {big: 9007199254740993}]}", "---\nitems:\n- big: 9007199254740993\nkind: List\n", held},
	} {
		var how hold
		got, err := without(tc.manifest, func(crd string, h hold) bool {
			if crd == "a" {
				how = h
			}
			return crd == "a"
		})
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" || how != tc.how {
			t.Errorf("%s: error %v, hold %d in place of %d, and (-want +got):\n%s", name, err, how, tc.how, diff)
		}
	}
}

func TestTheValuesThatSwitchCRDsOffAreFound(t *testing.T) {
	type values = map[string]any
	got := switches("", values{"installCRDs": false, "crds": values{"enabled": true, "keep": true}, "rbac": values{"create": true}, "crd": "x"})
	if diff := cmp.Diff([]string{"crds.enabled", "installCRDs"}, got); diff != "" {
		t.Error(diff)
	}
}

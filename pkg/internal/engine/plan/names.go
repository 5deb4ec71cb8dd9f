package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// GroupNames holds the names that the CRDs of one API group have or are about to
// have, by CRD name.
type GroupNames map[string]apiextensionsv1.CustomResourceDefinitionNames

// Collision says which other CRD has one of the named CRD's names, or "". The
// server accepts such a CRD, in a dry run too, and then does not serve the name.
func (g GroupNames) Collision(crd string) string {
	for _, other := range slices.Sorted(maps.Keys(g)) {
		if other == crd {
			continue
		}
		for _, space := range []func(apiextensionsv1.CustomResourceDefinitionNames) []string{resourceNames, kindNames} {
			for _, name := range space(g[crd]) {
				if name != "" && slices.Contains(space(g[other]), name) {
					return fmt.Sprintf("the name %q collides with %s; change it in one of them", name, other)
				}
			}
		}
	}
	return ""
}

func resourceNames(n apiextensionsv1.CustomResourceDefinitionNames) []string {
	return append([]string{n.Plural, n.Singular}, n.ShortNames...)
}

func kindNames(n apiextensionsv1.CustomResourceDefinitionNames) []string {
	return []string{n.Kind, n.ListKind}
}

// namesAccepted goes by the accepted names and not by the NamesAccepted
// condition, which lags behind an update and stays false after a colliding name
// is taken back.
func namesAccepted(live *apiextensionsv1.CustomResourceDefinition, want apiextensionsv1.CustomResourceDefinitionNames) bool {
	return equality.Semantic.DeepEqual(live.Status.AcceptedNames, want)
}

func established(live *apiextensionsv1.CustomResourceDefinition) bool {
	return apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established)
}

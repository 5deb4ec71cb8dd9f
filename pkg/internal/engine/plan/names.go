package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

type crdNames = apiextensionsv1.CustomResourceDefinitionNames

// Names are those that a CRD is to have, and those that the server has given it so far.
type Names struct {
	Wanted, Accepted apiextensionsv1.CustomResourceDefinitionNames
}

// GroupNames holds the names of the CRDs of one API group, by CRD name.
type GroupNames map[string]Names

// Collision says why the named CRD would not get its names, or "". The server takes
// such a CRD, in a dry run too, and then does not serve them.
func (g GroupNames) Collision(crd string) string {
	for _, other := range slices.Sorted(maps.Keys(g)) {
		if other == crd {
			continue
		}
		for _, space := range []func(crdNames) []string{resourceNames, kindNames} {
			for _, name := range space(g[crd].Wanted) {
				if name != "" && slices.Contains(space(g[other].Wanted), name) {
					return fmt.Sprintf("the name %q collides with %s; change it in one of them", name, other)
				}
			}
		}
	}
	switch name, holder := g.deadlock(crd); holder {
	case "":
		return ""
	case crd:
		return fmt.Sprintf("the name %q is one of its own already, and the server gives a CRD no name twice; leave it out", name)
	default:
		return fmt.Sprintf("the name %q is held by %s, which cannot give it up while it waits for a name itself; free it in one release, and take it in the next", name, holder)
	}
}

// nameRoles are the parts of a CRD's names that the server accepts or refuses as one.
var nameRoles = []struct {
	of, space func(crdNames) []string
	accept    func(accepted *crdNames, wanted crdNames)
}{
	{func(n crdNames) []string { return []string{n.Singular} }, resourceNames, func(a *crdNames, w crdNames) { a.Singular = w.Singular }},
	{func(n crdNames) []string { return n.ShortNames }, resourceNames, func(a *crdNames, w crdNames) { a.ShortNames = w.ShortNames }},
	{func(n crdNames) []string { return []string{n.ListKind} }, kindNames, func(a *crdNames, w crdNames) { a.ListKind = w.ListKind }},
}

// deadlock plays the server's part: a name is accepted once no CRD holds it, the
// one that asks included. It returns a name that crd waits for in vain.
func (g GroupNames) deadlock(crd string) (name, holder string) {
	g = g.awaitedBy(crd)
	for moved := true; moved; {
		moved, name, holder = false, "", ""
		for _, asker := range slices.Sorted(maps.Keys(g)) {
			names := g[asker]
			for _, role := range nameRoles {
				wanted, accepted := role.of(names.Wanted), role.of(names.Accepted)
				switch taken, by := g.holderOf(without(wanted, accepted...), role.space); {
				case by != "" && asker == crd:
					name, holder = taken, by
				case by == "" && !slices.Equal(wanted, accepted):
					role.accept(&names.Accepted, names.Wanted)
					moved = true
				}
			}
			g[asker] = names
		}
	}
	return name, holder
}

// awaitedBy returns a CRD and those that it waits for, however indirectly. A group may
// have a thousand others, which have no say.
func (g GroupNames) awaitedBy(crd string) GroupNames {
	awaited := GroupNames{crd: g[crd]}
	for queue := []string{crd}; len(queue) > 0; queue = queue[1:] {
		wanted := g[queue[0]].Wanted
		resources, kinds := resourceNames(wanted), kindNames(wanted)
		for other, names := range g {
			if _, known := awaited[other]; !known && names.Accepted.Plural != "" &&
				len(intersect(resources, resourceNames(names.Accepted)))+len(intersect(kinds, kindNames(names.Accepted))) > 0 {
				awaited[other], queue = names, append(queue, other)
			}
		}
	}
	return awaited
}

func (g GroupNames) holderOf(names []string, space func(crdNames) []string) (name, holder string) {
	for _, crd := range slices.Sorted(maps.Keys(g)) {
		if held := intersect(names, space(g[crd].Accepted)); len(held) > 0 && held[0] != "" {
			return held[0], crd
		}
	}
	return "", ""
}

func resourceNames(n crdNames) []string {
	return append([]string{n.Plural, n.Singular}, n.ShortNames...)
}

func kindNames(n crdNames) []string { return []string{n.Kind, n.ListKind} }

// namesAccepted goes by the accepted names and not by the NamesAccepted
// condition, which lags behind an update and stays false after a colliding name
// is taken back.
func namesAccepted(live *definition, want crdNames) bool {
	return live != nil && equality.Semantic.DeepEqual(live.Status.AcceptedNames, want)
}

func established(live *definition) bool {
	return live != nil && apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established)
}

// objection returns the server's reason for not serving a CRD as it stands, or "".
func objection(live *definition) string {
	names := apihelpers.FindCRDCondition(live, apiextensionsv1.NamesAccepted)
	if names != nil && names.Status == apiextensionsv1.ConditionFalse && !namesAccepted(live, live.Spec.Names) {
		return names.Reason + ": " + names.Message
	}
	served := apihelpers.FindCRDCondition(live, apiextensionsv1.Established)
	if served != nil && served.Status == apiextensionsv1.ConditionFalse && served.Reason != "Installing" {
		return served.Reason + ": " + served.Message
	}
	return ""
}

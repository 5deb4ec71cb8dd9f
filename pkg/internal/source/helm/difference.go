package helm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A difference is a place where other CRDs are not as the first. It holds no
// value, since one may be secret.
type difference struct {
	crd string
	// path is a JSON pointer, and empty for the whole CRD.
	path  string
	added bool
}

func (d difference) String() string {
	switch {
	case d.path != "":
		return d.crd + " differs at " + fault.Summary(d.path)
	case d.added:
		return d.crd + " is added"
	}
	return d.crd + " is missing"
}

func differences(first, other []*manifest.CRD) (all []difference) {
	pairs := map[string][2]*manifest.CRD{}
	for _, crd := range first {
		pairs[crd.Name()] = [2]*manifest.CRD{crd}
	}
	for _, crd := range other {
		pairs[crd.Name()] = [2]*manifest.CRD{pairs[crd.Name()][0], crd}
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		switch a, b := pairs[name][0], pairs[name][1]; {
		case a == nil || b == nil:
			all = append(all, difference{crd: name, added: a == nil})
		case a.Digest() != b.Digest():
			patch, _ := jsonpatch.CreatePatch(asJSON(a), asJSON(b)) // It fails only for what is not JSON.
			slices.SortFunc(patch, func(x, y jsonpatch.Operation) int { return strings.Compare(x.Path, y.Path) })
			for _, step := range patch {
				all = append(all, difference{name, step.Path, step.Operation == "add"})
			}
		}
	}
	return all
}

// asJSON returns what a CRD's digest covers, with labels and annotations even if
// they are empty, as a patch sees it.
func asJSON(crd *manifest.CRD) []byte {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, crd.Object().Labels)
	maps.Copy(annotations, crd.Object().Annotations)
	// This cannot fail: the same went into the digest.
	data, _ := json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels, "annotations": annotations}, "spec": &crd.Object().Spec, "rules": crd.Rules()})
	return data
}

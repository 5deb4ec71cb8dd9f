package helm

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A difference is a place where other CRDs are not as the first. It holds no
// value, since one may be secret.
type difference struct {
	crd string
	// path is a JSON pointer, and empty for the whole CRD.
	path string
	kind change
}

type change int

const (
	changed change = iota
	added
	missing
)

func (d difference) String() string {
	switch {
	case d.path != "":
		return d.crd + " differs at " + fault.Summary(d.path)
	case d.kind == added:
		return d.crd + " is added"
	}
	return d.crd + " is missing"
}

func differences(first, other []*manifest.CRD) iter.Seq[difference] {
	return func(yield func(difference) bool) {
		a, b := byName(first), byName(other)
		for _, name := range keysOfBoth(a, b) {
			if a[name] != nil && b[name] != nil && a[name].Digest() == b[name].Digest() {
				continue
			}
			found := func(path string, kind change) bool { return yield(difference{name, path, kind}) }
			if !compareValues("", asJSON(a[name]), asJSON(b[name]), found) {
				return
			}
		}
	}
}

func byName(crds []*manifest.CRD) map[string]*manifest.CRD {
	named := map[string]*manifest.CRD{}
	for _, crd := range crds {
		named[crd.Name()] = crd
	}
	return named
}

// asJSON returns what a CRD's digest covers, with labels and annotations even if
// they are empty, as a patch sees it.
func asJSON(crd *manifest.CRD) any {
	if crd == nil {
		return nil
	}
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, crd.Object().Labels)
	maps.Copy(annotations, crd.Object().Annotations)
	// Neither can fail: the same went into the digest.
	data, _ := json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels, "annotations": annotations}, "spec": &crd.Object().Spec, "rules": crd.Rules()})
	var value any
	_ = utiljson.Unmarshal(data, &value)
	return value
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// compareValues calls found with each difference, until that returns false.
func compareValues(path string, a, b any, found func(path string, kind change) bool) bool {
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case isMapA && isMapB:
		for _, key := range keysOfBoth(mapA, mapB) {
			if !compareValues(path+"/"+pointerEscapes.Replace(key), mapA[key], mapB[key], found) {
				return false
			}
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			if !compareValues(path+"/"+strconv.Itoa(i), listA[i], listB[i], found) {
				return false
			}
		}
	case reflect.DeepEqual(a, b):
	case a == nil:
		return found(path, added)
	case b == nil:
		return found(path, missing)
	default:
		return found(path, changed)
	}
	return true
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

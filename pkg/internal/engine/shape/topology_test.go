package shape

import (
	"testing"

	"k8s.io/utils/ptr"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

const (
	namedItems = "type: array, items: {type: object, required: [name], properties: {name: " + text + "}}"
	wholeList  = "a: {" + namedItems + "}"
	mapList    = "a: {" + namedItems + ", x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}"
	setList    = "a: {type: array, items: " + text + ", x-kubernetes-list-type: set}"
)

func TestAListWhoseItemsChangeTypeIsNeitherASetNorAMapMeanwhile(t *testing.T) {
	touched := []fieldpath.Path{".a[*]"}
	for old, next := range map[string]string{setList: mapList, mapList: setList} {
		merged := Merge(object(t, old), object(t, next), touched)
		for _, s := range []Schema{merged, Yield(object(t, next), merged, touched)} {
			if list := s.Properties["a"]; list.XListType != nil || list.XListMapKeys != nil {
				t.Errorf("from %s: got %v", old, list)
			}
		}
	}
}

func TestAListThatRulesWriteGetsItsKeysAtOnce(t *testing.T) {
	for touched, want := range map[fieldpath.Path]string{".a": "map", ".b": "", ".a[*].name": ""} {
		list := Merge(object(t, wholeList), object(t, mapList), []fieldpath.Path{touched}).Properties["a"]
		if got := ptr.Deref(list.XListType, ""); got != want {
			t.Errorf("touching %s: want %q, got %q", touched, want, got)
		}
	}
}

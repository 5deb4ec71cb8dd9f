package judge

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// Losses maps the path of each field that an object loses to whether someone chose
// its value: it is not the old default, or a manifest spells it out.
type Losses map[fieldpath.Path]bool

// Losses returns what original, an object of the version from, lost in becoming d.
// It compares the two, because the server's own list of pruned fields holds map
// keys and leaves out nulls. Where from has no default, that of the old storage
// version counts, since the server fills it in before it converts.
func (d Decoded) Losses(original Object, from, storage *Version) Losses {
	l := loser{Losses{}, func(key string) bool { return from.words().Has(key) }, !from.prunes}
	l.walk(fieldpath.Root, original, d.Content, from.structural, storage.structural, d.version.structural)
	for path, chosen := range l.lost {
		l.lost[path] = chosen || declared(original, from.structural, path)
	}
	return l.lost
}

// Whole reports whether original has lost nothing in becoming d. Unlike Losses it
// needs no old schema, and those are slow to prepare.
func (d Decoded) Whole(original Object) bool {
	l := loser{lost: Losses{}, free: true}
	l.walk(fieldpath.Root, original, d.Content, nil, nil, nil)
	return len(l.lost) == 0
}

type loser struct {
	lost Losses
	// mayName reports whether a key that neither schema has there can go into a path.
	mayName func(key string) bool
	// free says that the walk is in a part for which the old schema allows any key.
	free bool
}

func noteWords(s *structuralschema.Structural, words sets.Set[string]) sets.Set[string] {
	if s == nil {
		return words
	}
	for name, property := range s.Properties {
		noteWords(&property, words.Insert(name))
	}
	if s.AdditionalProperties != nil {
		noteWords(s.AdditionalProperties.Structural, words)
	}
	return noteWords(s.Items, words)
}

func (l loser) walk(path fieldpath.Path, before, after any, was, stored, is *structuralschema.Structural) {
	l.free = l.free || was != nil && (was.XPreserveUnknownFields || was.XEmbeddedResource || was.AdditionalProperties != nil && was.AdditionalProperties.Structural == nil)
	switch before := before.(type) {
	case map[string]any:
		kept, _ := after.(map[string]any)
		for key, value := range before {
			if path == fieldpath.Root && key == "metadata" {
				continue
			}
			wasField, wasNamed := fieldOf(was, key)
			storedField, _ := fieldOf(stored, key)
			isField, isNamed := fieldOf(is, key)
			child := path.Each()
			now, ok := kept[key]
			// A conversion may bring a field to where neither schema has it.
			if wasNamed || isNamed || !ok && !l.free && wasField == nil && l.mayName(key) {
				child = path.Child(key)
			}
			if ok {
				l.walk(child, value, now, wasField, storedField, isField)
			} else {
				l.lost[child] = l.lost[child] || !wasNamed || !isDefault(value, wasField, storedField)
			}
		}
	case []any:
		kept, _ := after.([]any)
		for i := range min(len(before), len(kept)) {
			l.walk(path.Each(), before[i], kept[i], itemsOf(was), itemsOf(stored), itemsOf(is))
		}
	case nil:
		if after != nil { // A default took the place of an explicit null.
			l.lost[path] = true
		}
	}
}

// HoldsStatus reports whether obj has a status that someone wrote.
func (v *Version) HoldsStatus(obj Object) bool {
	status := obj["status"]
	if fields, isMap := status.(map[string]any); status == nil || isMap && len(fields) == 0 {
		return false
	}
	s, _ := fieldOf(v.structural, "status")
	return s == nil || !isDefault(status, s, nil)
}

// isDefault reports whether value is what the server fills in by itself.
func isDefault(value any, s, fallback *structuralschema.Structural) bool {
	if s.Default.Object == nil {
		return fallback != nil && isDefault(value, fallback, nil)
	}
	filled := func(x any) any {
		x = runtime.DeepCopyJSONValue(x)
		defaulting.Default(x, s)
		return x
	}
	return equality.Semantic.DeepEqual(filled(value), filled(s.Default.Object))
}

// fieldOf returns the schema of a field, if it has one, and whether s names it.
func fieldOf(s *structuralschema.Structural, key string) (field *structuralschema.Structural, named bool) {
	if s == nil {
		return nil, false
	}
	if property, ok := s.Properties[key]; ok {
		return &property, true
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural, false
	}
	return nil, false
}

func itemsOf(s *structuralschema.Structural) *structuralschema.Structural {
	if s == nil {
		return nil
	}
	return s.Items
}

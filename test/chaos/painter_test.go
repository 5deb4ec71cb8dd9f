package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// A painter is the part of a writer that writes the converted field. A later coat
// would hide the loss of an earlier one, so it inspects each object that is read.
type painter struct {
	member *member
	random *rand.Rand
	// shapes are those that it may put a value into.
	shapes []shape

	era era
	// seen has the shapes that the CRD has had alone, in order.
	seen     []shape
	finishes map[string]finish
	// diary has each object's writes, for a failing test.
	diary map[string][]string
	coats int
	// tinted says that a value may have been put into the new shape.
	tinted atomic.Bool
	// inBoth counts the acknowledged writes while the CRD had both shapes, by their kind.
	inBoth    map[string]int
	objection error
}

func (p *painter) String() string {
	return fmt.Sprintf("shapes %v; acknowledged under both: %v", p.seen, p.inBoth)
}

func (p *painter) observe(crd *apiextensionsv1.CustomResourceDefinition) {
	if p.era = p.era.next(crd, *p.member.heading.Load()); len(p.seen) == 0 || p.seen[len(p.seen)-1] != p.era.old {
		p.seen = append(p.seen, p.era.old)
	}
}

// mix returns a coat in any shape that the version has and this object's users know.
// Half of the objects keep to the old one, so that not all come to have a winning edit.
func (p *painter) mix(version apiextensionsv1.CustomResourceDefinitionVersion, name string) (c coat, possible bool) {
	shapes, _ := shapesOf(version)
	number, _ := strconv.Atoi(strings.TrimPrefix(name, widgetPrefix)) // The writer has made the name.
	shapes = slices.DeleteFunc(shapes, func(s shape) bool { return !slices.Contains(p.shapes, s) || s == tint && number%2 == 0 })
	if len(shapes) == 0 {
		return coat{era: p.era}, false
	}
	p.coats++
	return coat{fmt.Sprintf("coat-%d.", p.coats), shapes[p.random.IntN(len(shapes))], p.era}, true
}

// prime gives a new object its first coat, if one is possible.
func (p *painter) prime(version apiextensionsv1.CustomResourceDefinitionVersion, object *unstructured.Unstructured) error {
	c, possible := p.mix(version, object.GetName())
	if !possible {
		// No paint is no edit, so it cannot win over a later one.
		p.finishes[object.GetName()] = finish{{}}
		return nil
	}
	p.finishes[object.GetName()] = finish{c}
	p.tinted.CompareAndSwap(false, c.shape == tint)
	p.note(object.GetName(), "create", c, nil)
	return unstructured.SetNestedField(object.Object, c.value, "spec", string(c.shape))
}

// paint makes one write, if one is possible. Each is conditional on the object that
// was read, so none lands out of order, and strict, so none is acknowledged but pruned.
func (p *painter) paint(ctx context.Context, widgets dynamic.ResourceInterface, version apiextensionsv1.CustomResourceDefinitionVersion, object *unstructured.Unstructured) error {
	const strict = metav1.FieldValidationStrict
	name, way := object.GetName(), []string{"apply", "patch", "put"}[p.random.IntN(3)]
	c, edits := p.mix(version, name)
	if way == "put" && p.dropNewField(version, object) {
		way, edits = "put with old types", edits && c.shape == p.era.old
	} else if !edits {
		return nil
	}
	manager := way + " " + string(c.shape)
	if way == "apply" {
		intent := p.member.widget(version.Name, name)
		intent.SetResourceVersion(object.GetResourceVersion())
		object = intent
	}
	if !edits {
		manager, c = way, coat{era: p.era}
	} else if err := unstructured.SetNestedField(object.Object, c.value, "spec", string(c.shape)); err != nil {
		return err
	}

	var err error
	switch way {
	case "apply":
		var body []byte
		if body, err = object.MarshalJSON(); err == nil {
			_, err = widgets.Patch(ctx, name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: manager, FieldValidation: strict, Force: new(true)})
		}
	case "patch":
		body := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{%q:%q}}`, object.GetResourceVersion(), c.shape, c.value)
		_, err = widgets.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager, FieldValidation: strict})
	default:
		_, err = widgets.Update(ctx, object, metav1.UpdateOptions{FieldManager: manager, FieldValidation: strict})
	}
	p.note(name, way, c, err)
	if err == nil && p.era.both {
		p.inBoth[manager]++
	}
	switch {
	case !edits, apierrors.IsConflict(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return err
	case err == nil:
		p.finishes[name] = p.finishes[name].with(c)
	default:
		p.finishes[name] = p.finishes[name].perhapsWith(c)
	}
	p.tinted.CompareAndSwap(false, c.shape == tint)
	return err
}

// dropNewField does what decoding into the old operator's types does, wherever crdfleet
// promises to make up for that: before the fence, and once it has had sight of the value.
func (p *painter) dropNewField(version apiextensionsv1.CustomResourceDefinitionVersion, object *unstructured.Unstructured) bool {
	_, fenced := shapesOf(version)
	fresh := paintOf(object, p.era.old.other())
	if !p.era.both || p.era.reversed || fenced || fresh == "" || fresh != paintOf(object, p.era.old) && !saves(object, fresh) {
		return false
	}
	unstructured.RemoveNestedField(object.Object, "spec", string(p.era.old.other()))
	return true
}

func (p *painter) note(name, way string, c coat, err error) {
	p.diary[name] = append(p.diary[name], fmt.Sprintf("%s %s %s in %+v: %v", way, c.shape, c.value, c.era, err))
}

// inspect requires an object to have its paint in the member's shape. While there are
// two, it may be in either, or be waiting in the annotation to be put back.
func (p *painter) inspect(object *unstructured.Unstructured) error {
	name := object.GetName()
	wanted := p.finishes[name].values()
	if slices.ContainsFunc(wanted, func(value string) bool {
		return paintOf(object, p.era.old) == value || p.era.both && (paintOf(object, p.era.old.other()) == value || saves(object, value))
	}) {
		return nil
	}
	text, _ := object.MarshalJSON() // It came as JSON.
	return fmt.Errorf("%w: in %+v, %s should have one of %q, and is\n%safter\n%s", errPaint, p.era, name, wanted, text, strings.Join(p.diary[name], "\n"))
}

// compare inspects what etcd has, and recalls any earlier objection.
func (p *painter) compare(crd *apiextensionsv1.CustomResourceDefinition, stored map[string]*unstructured.Unstructured) error {
	p.observe(crd)
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if err := p.inspect(stored[name]); err != nil {
			return errors.Join(p.objection, err)
		}
	}
	return p.objection
}

func paintOf(object *unstructured.Unstructured, s shape) string {
	value, _, _ := unstructured.NestedString(object.Object, "spec", string(s)) // Anything but a string counts as no paint.
	return value
}

func saves(object *unstructured.Unstructured, value string) bool {
	return value != "" && strings.Contains(object.GetAnnotations()[v1alpha1.AnnotationSaved], value)
}

package judge

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

const missingField = "a required field is missing"

var (
	metadataPath = fieldpath.Root.Child("metadata")
	// fieldName matches an unknown key that may be shown. Any other could be a value
	// that slipped into a key's place.
	fieldName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,62}$`)
)

// Submitted returns what a server takes from a manifest: a status subresource is not
// written along with the rest.
func (v *Version) Submitted(obj Object) Object {
	if v.subresources.Status != nil {
		obj = maps.Clone(obj)
		delete(obj, "status")
	}
	return obj
}

// Unknown returns the paths of the fields of a manifest that v prunes. They are those
// that [Decoded.Losses] gives for an object of the version from, which may be nil.
func (v *Version) Unknown(obj Object, from *Version) []fieldpath.Path {
	kept := runtime.DeepCopyJSON(obj)
	if v.prunes {
		pruning.Prune(kept, v.structural, true)
	}
	var was *structuralschema.Structural
	if from != nil {
		was = from.structural
	}
	l := loser{lost: Losses{}, mayName: fieldName.MatchString}
	l.walk(fieldpath.Root, obj, kept, was, nil, v.structural)
	_, _, unknown, _ := objectmeta.GetObjectMetaWithOptions(obj, objectmeta.ObjectMetaOptions{DropMalformedFields: true, ReturnUnknownFieldPaths: true})
	for _, place := range unknown {
		l.lost[inMetadata(place)] = true
	}
	return slices.Sorted(maps.Keys(l.lost))
}

// Refusals returns the reasons for which a server would refuse to create d from a manifest.
func (d Decoded) Refusals(namespaced bool) ([]Fault, error) {
	faults, err := d.faults(create)
	// A server runs no rule on an object of the wrong shape.
	if slices.ContainsFunc(faults, func(f Fault) bool { return f.kind == fundamental }) {
		faults = slices.DeleteFunc(faults, Fault.OfRule)
	}
	return append(faults, metadataFaults(d.Content, namespaced)...), err
}

// Invalid reports whether an object that exists fails its schema anywhere, however
// much of that an update would be excused.
func (d Decoded) Invalid() (bool, error) {
	faults, err := d.faults(audit)
	return len(faults) > 0, err
}

// OfRule reports whether the fault is a CEL rule's, which may have read anything below its path.
func (f Fault) OfRule() bool { return f.kind == ruleFails || f.kind == ruleCannotRun }

// StandsAlone reports whether the fault would stay whatever else the object had.
func (f Fault) StandsAlone() bool { return f.kind == fundamental && f.Reason != missingField }

func metadataFaults(obj Object, namespaced bool) (faults []Fault) {
	meta, found, err := objectmeta.GetObjectMeta(obj, false)
	if err != nil {
		return []Fault{{Path: metadataPath, Reason: "a value has the wrong type, such as a label or an annotation that is not text"}}
	}
	if !found {
		meta = &metav1.ObjectMeta{}
	}
	// The client settles the namespace, and the server completes a generated name.
	if !namespaced {
		meta.Namespace = ""
	} else if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = "generated"
	}
	meta.ManagedFields, meta.Generation = nil, 0
	for _, err := range apivalidation.ValidateObjectMeta(meta, namespaced, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		reason := "the value is not one that Kubernetes allows there"
		if err.Type == field.ErrorTypeRequired {
			reason = missingField
		}
		faults = append(faults, Fault{Path: inMetadata(err.Field), Reason: reason})
	}
	return faults
}

// inMetadata returns the field of the metadata in which one of the server's paths lies.
func inMetadata(place string) fieldpath.Path {
	name := strings.TrimPrefix(place, "metadata.")
	if i := strings.IndexAny(name, ".["); i >= 0 {
		name = name[:i]
	}
	if !fieldName.MatchString(name) {
		return metadataPath.Each()
	}
	return metadataPath.Child(name)
}

package convert

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Manifest is one object of a source's kinds, as a file has it and as the rules leave it.
type Manifest struct {
	// CRD is its kind's name, and Version that in its apiVersion, whatever it may be.
	CRD, Version string
	// Object lacks what kustomize and SOPS take out before a server sees it.
	Object object
	// Converted is nil unless a rule changes it, and Failure unless one fails on it.
	Converted object
	Failure   *conversion.Failure
	// Patch is set if it is only a part of an object.
	Patch bool

	subject *subject
	file    *source.ManifestFile
	inputs  inputs
	fired   []conversion.Firing
}

// Read calls visit for each manifest of the release's kinds, and changes no file. It returns
// notes on what it could not read, and fails on a damaged manifest.
func Read(release *manifest.Bundle, found []source.ManifestFile, visit func(Manifest)) ([]Remark, error) {
	r, err := newRun(release)
	if err != nil {
		return nil, err
	}
	files := make([]*File, len(found))
	for i, file := range found {
		files[i] = &File{Name: file.Name, resolved: realFile(file.Name)}
	}
	patches, parsed := patchFiles(files), inputs{}
	for i, file := range files {
		r.visit = func(s *subject, version string) {
			m := s.manifest(version, found[i].Unbuilt || patches[file.resolved])
			m.file, m.inputs = &found[i], parsed
			visit(m)
		}
		for _, doc := range yamledit.Read(found[i].Data).Documents {
			p := place{file: file, doc: doc}
			value, fault := r.parse(p)
			switch {
			case fault == nil:
				r.value(p, value, "", "", nil)
			case found[i].Template == nil && templateAction.MatchString(doc.Text()):
				r.Notes = append(r.Notes, Remark{file.Name, fault.Line, "not judged, as this is a template and not yet YAML; name its chart, or pipe in what it renders"})
			case r.mentionsKind(strings.ReplaceAll(doc.Text(), "\x00", "")):
				r.Refusals = append(r.Refusals, Remark{file.Name, fault.Line, fault.Reason})
			default:
				r.unreadable(p, fault)
			}
		}
	}
	var damaged error
	for _, refusal := range r.Refusals {
		damaged = errors.Join(damaged, errors.New(refusal.String()))
	}
	return r.Notes, damaged
}

func (s *subject) manifest(version string, isPatch bool) Manifest {
	m := Manifest{CRD: s.crd.Name, Version: version, subject: s, Patch: isPatch}
	m.Object = withoutDirectives(s.obj, &s.schema, &m.Patch).(object)
	if s.schema.Properties[sopsKey].Type == "" {
		delete(m.Object, sopsKey)
	}
	m.Object["apiVersion"], m.Object["kind"] = s.Group+"/"+version, s.Kind
	// Through a version that a webhook still serves, the rules are not what a manifest meets.
	if len(s.rules) == 0 || s.hasWebhook() && version != s.storage && apihelpers.HasServedCRDVersion(s.crd, version) {
		return m
	}
	rules := s.rules
	if m.Patch {
		rules = slices.DeleteFunc(slices.Clone(rules), func(r conversion.Rule) bool { return r.From == "" })
	}
	converted, fired, err := rules.Apply(m.Object, s.schema)
	if m.Failure, _ = errors.AsType[*conversion.Failure](err); err == nil && !reflect.DeepEqual(converted, m.Object) {
		m.Converted, m.fired = converted, fired
	}
	return m
}

// withoutDirectives returns a copy of value, and sets found if it had an instruction for
// kustomize. In a free-form part such a key may be the object's own, as in a patch that it carries.
func withoutDirectives(value any, s *shape.Schema, found *bool) any {
	if s == nil || s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields && len(s.Properties) == 0 {
		if fields, isMap := value.(object); isMap {
			return maps.Clone(fields)
		}
		return value
	}
	switch value := value.(type) {
	case object:
		kept := make(object, len(value))
		for key, child := range value {
			if isDirective(key) {
				*found = true
				continue
			}
			_, field := shape.Field(fieldpath.Root, s, key)
			kept[key] = withoutDirectives(child, field, found)
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = withoutDirectives(item, shape.Item(s), found)
		}
		return kept
	}
	return value
}

// substituted matches what Flux or envsubst fills in, and what SOPS decrypts.
var substituted = regexp.MustCompile(`\$\{[^}]+\}|^ENC\[`)

// Unsettled reports whether a placeholder stands for the value at path, or with below,
// for any value under it.
func (m Manifest) Unsettled(path fieldpath.Path, below bool) bool {
	var holds func(value any) bool
	holds = func(value any) bool {
		switch value := value.(type) {
		case object:
			return slices.ContainsFunc(slices.Collect(maps.Values(value)), holds)
		case []any:
			return slices.ContainsFunc(value, holds)
		case string:
			return substituted.MatchString(value)
		}
		return false
	}
	_, found := search(nil, m.Judged(), path.Segments(), func(value any) bool {
		if text, isText := value.(string); isText {
			return holds(text) || m.file.Template == nil && placeholder.MatchString(text)
		}
		return below && holds(value)
	})
	return found
}

// Judged returns the object as the rules leave it.
func (m Manifest) Judged() map[string]any {
	if m.Converted != nil {
		return m.Converted
	}
	return m.Object
}

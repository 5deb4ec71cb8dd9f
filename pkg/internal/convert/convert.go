// Package convert applies a source's rules to the manifests in users' files, so that
// a repository agrees with the clusters that were converted by the same rules.
package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Result is what converting would do. No file has changed until [Result.Write].
type Result struct {
	// Files are those that were named, and those in folders that hold a kind of the source.
	Files []*File
	// Objects counts the manifests of the source's kinds, and Changed names those that change.
	Objects int
	Changed []Remark
	// Notes say what the user should know, and Refusals what could not be converted.
	Notes, Refusals []Remark
}

// Remark is about a line of a file.
type Remark struct {
	File string
	// Line is 0 if it is about all of the file.
	Line int
	Text string
}

func (r Remark) String() string {
	if r.Line == 0 {
		return r.File + ": " + r.Text
	}
	return fmt.Sprintf("%s:%d: %s", r.File, r.Line, r.Text)
}

// run is one conversion of some files.
type run struct {
	Result
	kinds      map[schema.GroupKind]*kind
	patchFiles map[string]bool
	// visit, if set, gets each manifest, and none is converted.
	visit func(s *subject, version string)
}

func newRun(source *manifest.Bundle) (*run, error) {
	r := &run{kinds: map[schema.GroupKind]*kind{}}
	for _, crd := range source.CRDs() {
		k, err := newKind(crd)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", crd.Name(), err)
		}
		r.kinds[k.GroupKind] = k
	}
	return r, nil
}

// Paths converts the manifests in files and folders, and in stdin for "-".
func Paths(ctx context.Context, source *manifest.Bundle, paths []string, stdin io.Reader) (*Result, error) {
	r, err := newRun(source)
	if err != nil {
		return nil, err
	}
	files, err := r.list(paths)
	if err != nil {
		return nil, err
	}
	r.patchFiles = patchFiles(files)
	for _, file := range files {
		if err := file.read(ctx, stdin); err != nil {
			return nil, err
		}
		before := r.Objects
		for _, doc := range file.Content.Documents {
			r.document(place{file: file, doc: doc})
		}
		if file.named || r.Objects > before {
			r.Files = append(r.Files, file)
		} else {
			file.Content, file.data = nil, nil
		}
	}
	return &r.Result, nil
}

// place is where a value lies.
type place struct {
	file *File
	doc  *yamledit.Document
	path yamledit.Path
}

func (p place) at(steps ...yamledit.Step) place {
	p.path = slices.Concat(p.path, steps)
	return p
}

func (p place) remark(format string, args ...any) Remark {
	return Remark{p.file.Name, p.doc.Line(p.path), fmt.Sprintf(format, args...)}
}

func (r *run) parse(p place) (any, *yamledit.Error) {
	value, err := p.doc.Value()
	if text, isText := value.(string); isText && r.mentionsKind(text) {
		err = &yamledit.Error{Line: p.doc.Line(nil), Reason: "this reads as one long string" + yamltext.PasteHint(text)}
	}
	fault, _ := errors.AsType[*yamledit.Error](err)
	return value, fault
}

func (r *run) document(p place) {
	value, fault := r.parse(p)
	if fault != nil {
		r.unreadable(p, fault)
		return
	}
	r.notePatches(p, value)
	var moves []yamledit.Move
	want := r.value(p, value, "", "", &moves)
	if reflect.DeepEqual(want, value) {
		return
	}
	if fault, failed := errors.AsType[*yamledit.Error](p.doc.Edit(want, moves)); failed {
		r.Refusals = append(r.Refusals, Remark{p.file.Name, fault.Line, fault.Reason})
		return
	}
	p.file.Changed = true
}

var templateAction = regexp.MustCompile(`\{\{-?\s*[.$\w]`)

// unreadable refuses only what may be a manifest to convert, since a repository
// holds all sorts of files that are named like YAML or JSON.
func (r *run) unreadable(p place, fault *yamledit.Error) {
	remark := Remark{p.file.Name, fault.Line, fault.Reason}
	if templateAction.MatchString(p.doc.Text()) {
		remark.Text = "this is a template, and not yet YAML; to see what has to change in it, render it and convert the result"
	}
	// UTF-16 with no byte-order mark has a zero beside each letter.
	if r.mentionsKind(strings.ReplaceAll(p.doc.Text(), "\x00", "")) {
		r.Refusals = append(r.Refusals, remark)
		return
	}
	remark.Text = "skipped a document that names no kind of the source: " + remark.Text
	r.Notes = append(r.Notes, remark)
}

var apiGroup = regexp.MustCompile(`(?i)apiVersion\W+([a-z0-9.-]+)/`)

func (r *run) mentionsKind(text string) bool {
	for _, match := range apiGroup.FindAllStringSubmatch(text, -1) {
		for name := range r.kinds {
			if name.Group == match[1] && strings.Contains(text, name.Kind) {
				return true
			}
		}
	}
	return false
}

// value returns a converted copy of an object, or of a list of them. The items of a
// typed list, as an API server writes it, may leave their type to the list.
func (r *run) value(p place, value any, listVersion, listKind string, moves *[]yamledit.Move) any {
	if items, isList := value.([]any); isList {
		converted := make([]any, len(items))
		for i, item := range items {
			converted[i] = r.value(p.at(yamledit.Step{Index: i, Item: true}), item, listVersion, listKind, moves)
		}
		return converted
	}
	obj, _ := value.(object)
	apiVersion, kindName := textOr(obj["apiVersion"], listVersion), textOr(obj["kind"], listKind)
	group, version, _ := strings.Cut(apiVersion, "/")
	if k := r.kinds[schema.GroupKind{Group: group, Kind: kindName}]; k != nil && obj != nil {
		return r.object(p, k, version, obj, moves)
	}
	if itemKind, isList := strings.CutSuffix(kindName, "List"); isList && obj["items"] != nil {
		list := maps.Clone(obj)
		list["items"] = r.value(p.at(yamledit.Step{Key: "items"}), obj["items"], apiVersion, itemKind, moves)
		if k := r.kinds[schema.GroupKind{Group: group, Kind: itemKind}]; k != nil {
			if target, err := k.target(version); err == nil {
				list["apiVersion"] = group + "/" + target
			}
		}
		return list
	}
	if obj != nil {
		r.unknownKind(p.at(yamledit.Step{Key: "kind"}), strings.TrimSpace(group), kindName)
	}
	return value
}

// unknownKind speaks up if the API group is one of the source's, so that a slip in a
// manifest's type does not leave it behind unseen.
func (r *run) unknownKind(p place, group, kindName string) {
	ours := false
	for name := range r.kinds {
		if ours = ours || name.Group == group; name.Group == group && strings.EqualFold(name.Kind, strings.TrimSpace(kindName)) {
			r.Refusals = append(r.Refusals, p.remark("its type is misspelt; write %s and %s, with no spaces", name.Group, name.Kind))
			return
		}
	}
	if ours {
		r.Notes = append(r.Notes, p.remark("skipped, as the source has no kind %.80q in %s", kindName, group))
	}
}

func textOr(value any, otherwise string) string {
	if text, isText := value.(string); isText {
		return text
	}
	return otherwise
}

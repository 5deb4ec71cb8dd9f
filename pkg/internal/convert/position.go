package convert

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Position returns the file and the line, as near as they can be known, of a field of
// [Manifest.Judged]. With first, any field that matches the path will do. Otherwise it
// stops at a list or a map in which more than one could be meant.
func (m Manifest) Position(path fieldpath.Path, first bool) (file string, line int) {
	at := origin(concrete(m.Judged(), path.Segments(), first), m.fired)
	switch {
	case m.file.Template != nil:
		return m.file.Template.Name, lineInTemplate(m.file.Template.Data, m.subject.doc.Text(), m.subject.Kind, at)
	case m.file.Inputs != nil:
		if file, line := m.inputs.position(m.file.Inputs, m.Object, at); file != "" {
			return file, line
		}
	}
	remark := m.subject.at(at...).remark("")
	return remark.File, remark.Line
}

// concrete follows a pattern into a value for as long as that leads to one place.
func concrete(value any, path []fieldpath.Segment, first bool) (at yamledit.Path) {
	for i, segment := range path {
		var steps []yamledit.Step
		var children []any
		consider := func(step yamledit.Step, child any) {
			if _, holds := search(nil, child, path[i+1:], func(any) bool { return true }); holds || !first {
				steps, children = append(steps, step), append(children, child)
			}
		}
		fields, _ := value.(object)
		items, _ := value.([]any)
		if child, has := fields[segment.Key]; has && !segment.Each {
			steps, children = []yamledit.Step{{Key: segment.Key}}, []any{child}
		}
		for n := 0; n < len(items) && segment.Each; n++ {
			consider(yamledit.Step{Index: n, Item: true}, items[n])
		}
		if len(steps) == 0 || len(steps) > 1 && !first {
			return at
		}
		at, value = append(at, steps[0]), children[0]
	}
	return at
}

var action = regexp.MustCompile(`\{\{.*?\}\}`)

// lineInTemplate finds the document of a template that is most like what was rendered, and
// looks there for each key of a path in turn.
func lineInTemplate(template []byte, rendered, kind string, path yamledit.Path) int {
	var lines []string
	start, best := 1, 0
	for _, doc := range yamledit.Read(template).Documents {
		// Each piece of fixed text that the output lacks counts against a document.
		score := 0
		for piece := range strings.Lines(action.ReplaceAllString(doc.Text(), "\n")) {
			if piece = strings.TrimSpace(piece); piece != "---" && !strings.Contains(rendered, piece) {
				score--
			}
		}
		if strings.Contains(doc.Text(), kind) && (lines == nil || score > best) {
			lines, start, best = strings.Split(doc.Text(), "\n"), doc.Line(nil), score
		}
	}
	at := 0
	for _, step := range path {
		if step.Item {
			continue
		}
		i := slices.IndexFunc(lines[at:], regexp.MustCompile(`^[\s-]*["']?`+regexp.QuoteMeta(step.Key)+`["']?\s*:`).MatchString)
		if i < 0 {
			break
		}
		at += i
	}
	return start + at
}

// inputs has the documents of the files that kustomizations have read, by name.
type inputs map[string][]*yamledit.Document

// position finds the documents that went into a built object: they have its kind, and
// the longest name that is a part of its own. The last to set a field has its way.
func (parsed inputs) position(files []manifest.File, built object, path yamledit.Path) (file string, line int) {
	made := unstructured.Unstructured{Object: built}
	var best []int
	for _, input := range files {
		if parsed[input.Name] == nil {
			parsed[input.Name] = yamledit.Read(input.Data).Documents
		}
		for _, doc := range parsed[input.Name] {
			value, _ := doc.Value()
			fields, _ := value.(object)
			written := unstructured.Unstructured{Object: fields}
			if written.GetKind() != made.GetKind() || !strings.Contains(made.GetName(), written.GetName()) {
				continue
			}
			reached, depth := follow(fields, path)
			_, isMap := reached.(object)
			rank := []int{len(written.GetName()), 0, depth}
			if namespace := written.GetNamespace(); namespace != "" && namespace != made.GetNamespace() {
				rank[1] = -1
			}
			// Maps are merged, so what one lacks is the base's to add.
			if order := slices.Compare(rank, best); order > 0 || order == 0 && depth == len(path) && !isMap {
				best, file, line = rank, input.Name, doc.Line(path)
			}
		}
	}
	return file, line
}

// follow returns the value at as much of path as value has, and how much that is.
func follow(value any, path yamledit.Path) (any, int) {
	for depth, step := range path {
		fields, _ := value.(object)
		items, _ := value.([]any)
		child, has := fields[step.Key]
		if step.Item && step.Index < len(items) {
			child, has = items[step.Index], true
		}
		if !has {
			return value, depth
		}
		value = child
	}
	return value, len(path)
}

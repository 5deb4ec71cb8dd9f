package yamledit_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	kubectlyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
)

var (
	keys    = rapid.SampledFrom([]string{"a", "b", "c", "name", "a.b/c", "x y", "é"})
	scalars = rapid.SampledFrom([]any{
		nil, true, int64(0), int64(-9007199254740993), 1.5, "", "word", "no", "12", "1e3", "~", "a, b", "a: b", "# x", "it's", `"`, "- x", "größe 😀",
		"two\nlines", "two\n\n  lines\n", " padded ", "tab\there", "\u0085", "http://a/b?c=d", strings.Repeat("long ", 30) + "line",
	})
)

func anyValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth > 0 && kind == 0:
		return anyMap(t, depth)
	case depth > 0 && kind == 1:
		list := []any{}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			list = append(list, anyValue(t, depth-1))
		}
		return list
	}
	return scalars.Draw(t, "scalar")
}

func anyMap(t *rapid.T, depth int) map[string]any {
	fields := map[string]any{}
	for range rapid.IntRange(0, 4).Draw(t, "entries") {
		fields[keys.Draw(t, "key")] = anyValue(t, depth-1)
	}
	return fields
}

// typist writes a value in any of the ways that people do, and numbers its comments.
type typist struct {
	*rapid.T
	comments int
}

func (w *typist) maybe(what string) bool { return rapid.Bool().Draw(w.T, what) }

func (w *typist) comment(before, after string) string {
	if !w.maybe("comment") {
		return ""
	}
	w.comments++
	return fmt.Sprintf("%s# <%d>%s", before, w.comments, after)
}

func parts(value any) (labels []string, values []any) {
	fields, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		labels, values = append(labels, key+":"), append(values, fields[key])
	}
	items, _ := value.([]any)
	for _, item := range items {
		labels, values = append(labels, "-"), append(values, item)
	}
	return labels, values
}

func (w *typist) block(value any, margin string) (text string) {
	labels, values := parts(value)
	for i, label := range labels {
		text += strings.Repeat("\n", rapid.IntRange(0, 1).Draw(w.T, "gap")) + w.comment(margin, "\n") + margin + label
		inner, _ := parts(values[i])
		lines, _ := values[i].(string)
		switch step := strings.Repeat(" ", rapid.IntRange(2, 4).Draw(w.T, "step")); {
		case lines == "two\nlines" && w.maybe("literal"):
			text += " |-" + w.comment(" ", "") + "\n" + margin + step + "two\n" + margin + step + "lines\n"
		case inner == nil || w.maybe("flow"):
			text += " " + w.flow(values[i], margin+step) + w.comment(" ", "") + "\n"
		case label == "-" && w.maybe("compact"):
			text += step[1:] + strings.TrimLeft(w.block(values[i], margin+step), " \n")
		case label != "-" && inner[0] == "-" && w.maybe("flush"):
			text += w.comment(" ", "") + "\n" + w.block(values[i], margin)
		default:
			text += w.comment(" ", "") + "\n" + w.block(values[i], margin+step)
		}
	}
	return text
}

func (w *typist) flow(value any, margin string) string {
	labels, values := parts(value)
	if value == "word" {
		return rapid.SampledFrom([]string{"word", "'word'", "!!str word"}).Draw(w.T, "quotes")
	} else if labels == nil {
		encoded, _ := json.Marshal(value)
		return strings.ReplaceAll(string(encoded), "\u0085", `\N`)
	}
	brackets, spread, text := "{}", w.maybe("spread"), ""
	for i, label := range labels {
		if label == "-" {
			brackets, label = "[]", ""
		}
		if spread {
			text += "\n" + w.comment(margin, "\n") + margin + label + " " + w.flow(values[i], margin+"  ") + "," + w.comment(" ", "")
		} else {
			text += strings.Repeat(", ", min(i, 1)) + label + " " + w.flow(values[i], margin)
		}
	}
	if spread {
		text += "\n" + margin
	}
	return brackets[:1] + text + brackets[1:]
}

// someMap returns a map of the value, and the way to it.
func someMap(t *rapid.T, root map[string]any) (found map[string]any, path yamledit.Path) {
	var at yamledit.Path
	for value := any(root); ; {
		if fields, isMap := value.(map[string]any); isMap {
			found, path = fields, slices.Clip(slices.Clone(at))
		}
		labels, values := parts(value)
		i := rapid.IntRange(0, len(labels)).Draw(t, "part")
		if i == len(labels) {
			return found, path
		}
		step := yamledit.Step{Key: strings.TrimSuffix(labels[i], ":")}
		if labels[i] == "-" {
			step = yamledit.Step{Index: i, Item: true}
		}
		value, at = values[i], append(at, step)
	}
}

func TestAnyEditReadsBackInKubectlAndKeepsEveryComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, w := map[string]any{"kind": "Widget", "spec": anyMap(t, 4)}, &typist{T: t}
		text := w.block(before, "")
		if w.maybe("JSON") {
			encoded, _ := json.MarshalIndent(before, "", "\t")
			text, w.comments = strings.ReplaceAll(string(encoded), "\u0085", `\u0085`), 0
		}
		want := runtime.DeepCopyJSON(before)
		source, from := someMap(t, want["spec"].(map[string]any))
		key, newKey := keys.Draw(t, "from"), keys.Draw(t, "to")
		value, set := source[key]
		delete(source, key)
		target, to := someMap(t, want["spec"].(map[string]any))
		target[newKey] = rapid.SampledFrom([]any{value, []any{value}, map[string]any{"name": value}, anyValue(t, 2)}).Draw(t, "value")
		var moves []yamledit.Move
		if spec := (yamledit.Path{{Key: "spec"}}); set {
			moves = append(moves, yamledit.Move{From: slices.Concat(spec, from, yamledit.Path{{Key: key}}), To: slices.Concat(spec, to, yamledit.Path{{Key: newKey}})})
		}

		file := yamledit.Read([]byte(text))
		if err := file.Documents[0].Edit(want, moves); err != nil {
			t.Fatalf("%v, making %v by %v of:\n%s", err, want, moves, text)
		}
		var got map[string]any
		edited := file.Text()
		if err := kubectlyaml.Unmarshal([]byte(edited), &got); err != nil || !reflect.DeepEqual(got, want) || json.Valid([]byte(text)) && !json.Valid([]byte(edited)) {
			t.Fatalf("%v: want %v, got %v from:\n%s", err, want, got, edited)
		}
		for i := 1; i <= w.comments; i++ {
			if strings.Count(edited, fmt.Sprintf("# <%d>", i)) != 1 {
				t.Fatalf("want comment %d once; moved %v in:\n%s\nand got:\n%s", i, moves, text, edited)
			}
		}
	})
}

package yamledit

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	kubectlyaml "sigs.k8s.io/yaml"
)

// size is the number of entries or items in a value.
func size(value any) int {
	fields, _ := value.(map[string]any)
	list, _ := value.([]any)
	return len(fields) + len(list)
}

// canBecome reports whether a value can be written in place of n, on the same line.
func (n *node) canBecome(value any) bool {
	text, _ := value.(string)
	return n.Kind == yaml.ScalarNode && !n.isBlockText() && n.Style&yaml.TaggedStyle == 0 && size(value) == 0 && !suitsLiteral(text)
}

// label writes a dash, or a key with its colon.
func (e *editor) label(s slot, inFlow bool) string {
	step, was := s.step(), s.was
	switch {
	case step.Item:
		return "-"
	case was != nil && was.step == step && was.inFlow == inFlow && was.after > was.keyEnd:
		return e.text[was.from:was.after]
	case e.quotesKeys || was != nil && !was.step.Item && e.text[was.from] == '"' || !bare(step.Key, inFlow):
		return doubleQuoted(step.Key) + ":"
	}
	return step.Key + ":"
}

// scalar writes a value that has no parts. Text gets the quotes of the text that it replaces.
func (e *editor) scalar(value any, was *child, inFlow bool) string {
	text, isText := value.(string)
	switch {
	case !isText:
		return encodeJSON(value)
	case was != nil && was.Style&yaml.SingleQuotedStyle != 0 && printable(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case e.quotesText || was != nil && was.Style&yaml.DoubleQuotedStyle != 0 || !bare(text, inFlow):
		return doubleQuoted(text)
	}
	return text
}

// bare reports whether text needs no quotes, in YAML 1.1 and in 1.2 alike.
func bare(text string, inFlow bool) bool {
	older, _ := kubectlyaml.Marshal(text)
	newer, _ := yaml.Marshal(text)
	return string(older) == text+"\n" && string(newer) == text+"\n" && text != "<<" && text != "=" && (!inFlow || bareInFlow(text))
}

func bareInFlow(text string) bool { return text != "" && !strings.ContainsAny(text, ",[]{}?:\n") }

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// suitsLiteral reports whether text has several lines, and a plain | can hold them.
func suitsLiteral(text string) bool {
	text = strings.TrimSuffix(text, "\n")
	return strings.Contains(text, "\n") && text == strings.TrimSpace(text) && printable(strings.ReplaceAll(text, "\n", ""))
}

// doubleQuoted is valid as YAML and as JSON.
func doubleQuoted(text string) string {
	var out strings.Builder
	for _, r := range encodeJSON(text) {
		if r <= 0xFFFF && !unicode.IsPrint(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func encodeJSON(value any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Whatever came from JSON goes back to it.
	return strings.TrimSuffix(encoded.String(), "\n")
}

package convert_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestOnlyTheLinesThatChangeAreTouched(t *testing.T) {
	cases, err := os.ReadFile("testdata/edits.txt")
	must(t, err)
	for _, text := range strings.Split(string(cases), "=== ")[1:] {
		name, text, _ := strings.Cut(text, "\n")
		rules, text, _ := strings.Cut(text, "--- before\n")
		before, after, _ := strings.Cut(text, "--- after\n")
		t.Run(name, func(t *testing.T) {
			wantConverted(t, source(t, crd(freeForm, ""), rules), oldHead+before, newHead+after)
		})
	}
}

const sizeMoves = `{from: .spec.size, to: .spec.scale.replicas}`

func TestAFileStaysAsItWasSaved(t *testing.T) {
	const others = "# first\n%YAML 1.1\n---\nkind:   Other\n...\n--- # ours\n"
	before, after := others+oldHead+"spec:\n  size: 3 # größe\n", others+newHead+"spec:\n  scale:\n    replicas: 3 # größe\n"
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			must(t, err)
			return saved
		}
	}
	for name, save := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"mixed":            strings.NewReplacer("Widget\n", "Widget\r\n", "Other\n", "Other\r\n").Replace,
		"BOM":              func(text string) string { return "\uFEFF" + strings.TrimPrefix(text, others) },
		"joined BOMs":      func(text string) string { return "\uFEFF" + strings.Replace(text, "apiVersion", "\uFEFFapiVersion", 1) },
		"no final newline": strings.TrimSpace,
		"beside Latin-1":   strings.NewReplacer("Other", "Caf\xe9").Replace,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			wantConverted(t, source(t, crd(freeForm, ""), sizeMoves), save(before), save(after))
		})
	}
}

func TestJSONStaysJSON(t *testing.T) {
	widgets := source(t, crd(freeForm, ""), sizeMoves+`, {to: .spec.tier, value: "'a<b'"}`)
	const compact = `{"apiVersion":"example.com/v1","kind":"Widget","spec":{"size":9007199254740993,"face":"\ud83d\ude00\/"}}` + "\n"
	const converted = `{"apiVersion":"example.com/v2","kind":"Widget","spec":{"scale":{"replicas":9007199254740993},"face":"\ud83d\ude00\/","tier":"a<b"}}` + "\n"
	wantConverted(t, widgets, compact+compact, converted+converted)
	wantConverted(t, widgets,
		"{\n\t\"apiVersion\": \"example.com/v1\",\n\t\"kind\": \"Widget\",\n\t\"spec\": {\n\t\t\"size\": [\n\t\t\t1.50\n\t\t]\n\t}\n}",
		"{\n\t\"apiVersion\": \"example.com/v2\",\n\t\"kind\": \"Widget\",\n\t\"spec\": {\n\t\t\"scale\": {\n\t\t\t\"replicas\": [\n\t\t\t\t1.50\n\t\t\t]\n\t\t},\n\t\t\"tier\": \"a<b\"\n\t}\n}")
}

func TestTheItemsOfListsAreConverted(t *testing.T) {
	widgets, converted := source(t, crd(freeForm, ""), `{from: .spec.size, to: .spec.replicas}`), strings.NewReplacer("size", "replicas", "com/v1", "com/v2")
	for _, list := range []string{
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod}\n- apiVersion: example.com/v1\n  kind: Widget\n  spec:\n    size: 1\n",
		"apiVersion: example.com/v1\nkind: WidgetList\nitems:\n- spec: {size: 1}\n- spec: {size: 2}\n",
		`[{"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"size": 1}}]`,
	} {
		wantConverted(t, widgets, list, converted.Replace(list))
	}
}

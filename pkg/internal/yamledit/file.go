// Package yamledit changes the values in a YAML or JSON file, and leaves the rest
// of its text as it is. It reads each edit back, and refuses one that does not give
// the value that was asked for.
package yamledit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// File is a file's text, as a run of documents.
type File struct {
	// Documents hold all of the text, so some may have no value.
	Documents []*Document
	encoding  encoding.Encoding
}

// Error is a fault at a line of a file.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return e.Reason }

var (
	// Concatenating files leaves their byte-order marks at the start of any line.
	savedLine = regexp.MustCompile(`(\x{FEFF}*)([^\r\n]*)(\r\n|\r|\n|$)`)
	marker    = regexp.MustCompile(`^\x{FEFF}*(?:---|\.\.\.)(?:\s|$)`)
)

// Read splits a file in UTF-8, or in UTF-16 with a byte-order mark. Text that is
// neither is left for [Document.Value] to refuse.
func Read(data []byte) *File {
	f, text := &File{encoding: encoding.Nop}, string(data)
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if utf16 := unicode.UTF16(order, unicode.IgnoreBOM); bytes.HasPrefix(data, []byte(mark)) {
			decoded, _ := utf16.NewDecoder().Bytes(data)
			if again, _ := utf16.NewEncoder().Bytes(decoded); bytes.Equal(again, data) {
				f.encoding, text = utf16, string(decoded)
			}
		}
	}
	line := 1
	for _, part := range splitAtMarkers(text) {
		for _, saved := range splitJSON(part) {
			doc := &Document{saved: saved, text: plainLines(saved), line: line}
			f.Documents, line = append(f.Documents, doc), line+strings.Count(doc.text, "\n")
		}
	}
	return f
}

// splitAtMarkers needs no parser, as YAML forbids a marker inside any value. So each
// document can be read, or fail, by itself.
func splitAtMarkers(text string) (parts []string) {
	start := 0
	for i := 1; i < len(text); i++ {
		if (text[i-1] == '\n' || text[i-1] == '\r') && marker.MatchString(text[i:min(i+16, len(text))]) {
			parts, start = append(parts, text[start:i]), i
		}
	}
	return append(parts, text[start:])
}

// splitJSON separates JSON values that follow each other, as jq prints them.
func splitJSON(text string) (parts []string) {
	bare := strings.TrimLeft(text, "\uFEFF")
	decoder, start := json.NewDecoder(strings.NewReader(bare)), 0
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) && parts != nil {
			parts[len(parts)-1] += text[start:]
			return parts
		} else if err != nil || value[0] != '{' && value[0] != '[' {
			return []string{text}
		}
		end := len(text) - len(bare) + int(decoder.InputOffset())
		parts, start = append(parts, text[start:end]), end
	}
}

var lineBreaks = strings.NewReplacer("\r\n\uFEFF", "\n", "\r\n", "\n", "\n\uFEFF", "\n", "\r", "\n")

func plainLines(saved string) string { return lineBreaks.Replace(strings.TrimLeft(saved, "\uFEFF")) }

// savedLike gives each line of text the ending that it has in saved. A line that is
// new gets that of the line which it replaces, or else of the line before it.
func savedLike(saved, text string) string {
	bare := strings.TrimLeft(saved, "\uFEFF")
	old, places, stays := savedLine.FindAllStringSubmatch(bare, -1), map[string][]int{}, map[string]bool{}
	for i, line := range old {
		places[line[2]] = append(places[line[2]], i)
	}
	for line := range strings.SplitSeq(text, "\n") {
		stays[line] = true
	}
	var out strings.Builder
	out.WriteString(saved[:len(saved)-len(bare)])
	next, ending := 0, cmp.Or(old[0][3], "\n")
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		same := places[line]
		if len(same) > 0 {
			next, places[line] = same[0], same[1:]
		}
		if len(same) > 0 || next < len(old) && !stays[old[next][2]] {
			out.WriteString(old[next][1])
			next, ending = next+1, cmp.Or(old[next][3], ending)
		}
		if out.WriteString(line); ended {
			out.WriteString(ending)
		}
	}
	return out.String()
}

// Bytes returns the file as it is to be saved, in the encoding that it came in.
func (f *File) Bytes() ([]byte, error) {
	var data []byte
	for _, doc := range f.Documents {
		data = append(data, doc.saved...)
	}
	return f.encoding.NewEncoder().Bytes(data)
}

// Text returns the file in UTF-8, with no byte-order mark and with "\n" for a line break.
func (f *File) Text() string {
	var text strings.Builder
	for _, doc := range f.Documents {
		text.WriteString(doc.text)
	}
	return text.String()
}

// Stream is like Text, but can follow or be followed by any other YAML.
func (f *File) Stream() string {
	var text strings.Builder
	for _, doc := range f.Documents {
		if !marker.MatchString(doc.text) {
			text.WriteString("---\n")
		}
		text.WriteString(strings.TrimSuffix(doc.text, "\n") + "\n")
	}
	return text.String()
}

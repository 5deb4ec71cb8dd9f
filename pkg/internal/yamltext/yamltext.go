// Package yamltext does what has to be done to untrusted YAML before it is parsed,
// and before its aliases are expanded.
package yamltext

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns UTF-8, or UTF-16 with a byte-order mark, into UTF-8 with no mark
// and "\n" for a line break. On failure it returns the text before the fault.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	text := strings.ReplaceAll(string(decoded), "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	// Concatenating files leaves their byte-order marks in the middle.
	return strings.ReplaceAll(text, "\n\uFEFF", "\n"), err
}

// EstimateNodes counts the punctuation that can bring in a key or value. It
// overestimates by what strings hold, and is never low by more than half.
func EstimateNodes(text string) int {
	nodes := 0
	for i := range len(text) {
		switch text[i] {
		case ':':
			nodes += 2
		case ',', '[', '{':
			nodes++
		case '-', '?':
			// Of the line breaks that YAML knows, some are outside ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				nodes++
			}
		}
	}
	return nodes
}

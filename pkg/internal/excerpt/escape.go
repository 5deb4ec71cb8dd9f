package excerpt

import (
	"strconv"
	"strings"
	"unicode"
)

// Escape spells out the characters of s that are not printable, newlines included.
func Escape(s string) string {
	var escaped strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// Escaped wraps an error that may name a file, so that no name can break its line.
func Escaped(err error) error {
	if err == nil {
		return nil
	}
	return escapedError{err}
}

type escapedError struct{ error }

func (e escapedError) Error() string { return Escape(e.error.Error()) }
func (e escapedError) Unwrap() error { return e.error }

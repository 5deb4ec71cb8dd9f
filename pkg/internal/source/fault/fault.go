// Package fault words the errors of sources: whether another try could help, and
// with no credential or unbounded text in them.
package fault

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

type invalidError struct{ error }

func (e invalidError) Unwrap() error { return e.error }

// Invalid marks err as one that another try would meet again.
func Invalid(err error) error { return invalidError{err} }

// Invalidf is fmt.Errorf for an [Invalid] error.
func Invalidf(format string, args ...any) error {
	return invalidError{fmt.Errorf(format, args...)}
}

// IsInvalid reports whether err says that the spec or the content is wrong or
// empty, so that only a change to one of them will help. Any other error says
// that the source could not be fetched.
func IsInvalid(err error) bool {
	return errors.As(err, new(invalidError))
}

// Summary makes the first line of somebody else's text fit for a status or a
// terminal.
func Summary(text string) string {
	const maxRunes = 256
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", maxRunes, line))
	return strings.TrimSpace(line)
}

// OneLine keeps all of a library's message, which puts the cause last.
func OneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

// AndMore names the first of several things, and counts the others.
func AndMore(first string, others int) string {
	if others == 0 {
		return Summary(first)
	}
	return fmt.Sprintf("%s and %d more", Summary(first), others)
}

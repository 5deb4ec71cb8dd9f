package source

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

type invalidError struct{ error }

func (e invalidError) Unwrap() error { return e.error }

func invalidf(format string, args ...any) error {
	return invalidError{fmt.Errorf(format, args...)}
}

// IsInvalid reports whether err says that the spec or the content is wrong or
// empty, so that only a change to one of them will help. Any other error says
// that the source could not be fetched.
func IsInvalid(err error) bool {
	return errors.As(err, new(invalidError))
}

// urlQuery matches the query of a URL, absolute or relative, in a message.
var urlQuery = regexp.MustCompile(`\?[^\s"]+`)

// redact takes secrets out of an error, since a server can repeat what it was
// sent in a redirect or a malformed reply. Queries go too: one may be a signature.
func redact(err error, secrets []string) error {
	message := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	switch message = urlQuery.ReplaceAllString(message, ""); {
	case message == err.Error():
		return err
	case IsInvalid(err):
		return invalidf("%s", message)
	}
	return errors.New(message)
}

// summary makes the first line of somebody else's text fit for a status or a
// terminal.
func summary(text string) string {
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

// describe names a path, leaving out the parts of a URL that carry credentials.
func describe(path string) string {
	if path == "-" {
		return "stdin"
	}
	if !isURL(path) {
		return path
	}
	u, err := url.Parse(path)
	if err != nil {
		return "a malformed URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// withoutURL drops the URL that net/http puts in its errors, query and all.
func withoutURL(err error) error {
	if wrapper := new(url.Error); errors.As(err, &wrapper) {
		return wrapper.Err
	}
	return err
}

// oneLine keeps all of a library's message, which puts the cause last.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func andMore(first string, others int) string {
	if others == 0 {
		return summary(first)
	}
	return fmt.Sprintf("%s and %d more", summary(first), others)
}

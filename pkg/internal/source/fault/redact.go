package fault

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// urlQuery matches the query of a URL, absolute or relative, in a message.
var urlQuery = regexp.MustCompile(`\?[^\s"]+`)

// Redact takes secrets out of an error, since a server can repeat what it was
// sent in a redirect or a malformed reply. Queries go too: one may be a signature.
func Redact(err error, secrets []string) error {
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
		return Invalidf("%s", message)
	}
	return errors.New(message)
}

// Describe names a path, leaving out the parts of a URL that carry credentials.
func Describe(path string) string {
	if path == "-" {
		return "stdin"
	}
	if !strings.Contains(path, "://") {
		return path
	}
	u, err := url.Parse(path)
	if err != nil {
		return "a malformed URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// WithoutURL drops the URL that net/http puts in its errors, query and all.
func WithoutURL(err error) error {
	if wrapper := new(url.Error); errors.As(err, &wrapper) {
		return wrapper.Err
	}
	return err
}

package git

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// scpStyle matches [user@]host:path. A one-letter host would be a Windows drive,
// and an @ in the path the remains of user:password@host.
var scpStyle = regexp.MustCompile(`^(?:([\w.+-]+)@)?([\w.-]{2,}|\[[0-9A-Fa-f:.]+\]):([^:@\s][^@]*)$`)

// parseURL accepts only addresses that reach a server and hold no credential.
// Its errors never repeat the address, in case it does hold one.
func parseURL(raw string) (*url.URL, error) {
	const accepted = "use https://host/path, ssh://user@host/path or user@host:path"
	if !strings.Contains(raw, "://") {
		parts := scpStyle.FindStringSubmatch(raw)
		if parts == nil || parts[2] == "file" {
			return nil, fault.Invalidf("the Git URL is not a server's address: %s", accepted)
		}
		return &url.URL{Scheme: "ssh", User: url.User(parts[1]), Host: parts[2], Path: parts[3]}, nil
	}
	u, err := url.Parse(raw)
	if err != nil {
		return nil, fault.Invalidf("the Git URL is malformed: %s", accepted)
	}
	_, hasPassword := u.User.Password()
	switch {
	case u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "ssh":
		return nil, fault.Invalidf("the Git URL's scheme %q is not supported: %s", u.Scheme, accepted)
	case hasPassword, u.User != nil && u.Scheme != "ssh":
		return nil, fault.Invalidf("the Git URL holds credentials: move them to a Secret and set secretRef")
	case u.RawQuery != "" || u.Fragment != "":
		return nil, fault.Invalidf("the Git URL has a query or a fragment: use the fields ref, path and secretRef instead")
	case u.Hostname() == "":
		return nil, fault.Invalidf("the Git URL has no host: %s", accepted)
	}
	if u.Scheme == "ssh" && strings.HasPrefix(u.Path, "/~") {
		u.Path = u.Path[1:] // Git's spelling of a home folder
	}
	return u, nil
}

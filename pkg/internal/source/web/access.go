package web

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hosts"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
)

// Access is what a Secret grants over HTTPS.
type Access struct {
	authorization string
	// Username and Password are set for basic authentication.
	Username, Password string
	// Hosts is nil unless the access comes from a Secret.
	Hosts *hosts.List
	// Withheld says why [Access.At] has left the credentials out.
	Withheld error
	// Roots are the certificates to trust, or nil for those of the system.
	Roots *x509.CertPool
	// Secrets are the strings that must not appear in an error.
	Secrets []string
}

// SecretAccess reads the Secret, if there is one, of a source at origin.
func SecretAccess(ctx context.Context, env fetch.Env, origin *url.URL, ref *v1alpha1.LocalReference) (Access, error) {
	if ref == nil {
		return Access{}, nil
	}
	if origin.Scheme != "https" {
		return Access{}, fault.Invalidf("credentials are never sent over plain HTTP: use https://, or remove the secretRef")
	}
	return fetch.FromSecret(ctx, env, ref.Name, origin, func(secret fetch.Secret) (Access, error) { return parseAccess(secret, origin) })
}

// tokenUser is the name that goes with an access token. Most hosts take any.
func tokenUser(origin *url.URL) string {
	if strings.EqualFold(origin.Hostname(), "bitbucket.org") {
		return "x-token-auth"
	}
	return "x-access-token"
}

func parseAccess(secret fetch.Secret, origin *url.URL) (Access, error) {
	data := secret.Data
	username, password := fetch.SecretText(data["username"]), fetch.SecretText(data["password"])
	token, bearer := fetch.SecretText(data["token"]), fetch.SecretText(data["bearerToken"])

	var access Access
	switch {
	case token != "" && password != "", bearer != "" && token+password != "":
		return access, fault.Invalidf("keep only one of token, password and bearerToken")
	case bearer != "":
		access.authorization, access.Secrets = "Bearer "+bearer, []string{bearer}
	case (username == "") != (password == "") && token == "":
		return access, fault.Invalidf("username and password are needed together")
	case token+password != "":
		if username == "" {
			username = tokenUser(origin)
		}
		access = BasicAccess(username, token+password)
	case len(data["ca.crt"]) == 0:
		return access, fault.Invalidf("HTTPS needs the key token, username and password, bearerToken, or ca.crt")
	}

	var err error
	access.Hosts = &secret.Hosts
	access.Roots, err = ParseRoots(data["ca.crt"])
	return access, err
}

// At returns what is granted at an address that origin, the source's own, has named.
func (a Access) At(origin, address *url.URL) Access {
	anonymous := Access{Roots: a.Roots}
	switch {
	case a.authorization == "" || address.Scheme != "https":
		return anonymous
	case authority(address) == authority(origin):
		return a
	case a.Hosts == nil:
		return anonymous
	}
	if anonymous.Withheld = a.Hosts.Check(address); anonymous.Withheld != nil {
		return anonymous
	}
	return a
}

// AccessOf turns the user:password or the token in a URL into basic authentication.
func AccessOf(login *url.Userinfo) Access {
	if login == nil {
		return Access{}
	}
	password, hasPassword := login.Password()
	access := BasicAccess(login.Username(), password)
	if !hasPassword {
		access.Secrets = append(access.Secrets, login.Username())
	}
	return access
}

// BasicAccess is basic authentication.
func BasicAccess(username, password string) Access {
	basic := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
	return Access{authorization: "Basic " + basic, Username: username, Password: password, Secrets: []string{basic, password}}
}

// ParseRoots adds certificates to the system's. With none it returns nil, which
// stands for the system's alone.
func ParseRoots(ca []byte) (*x509.CertPool, error) {
	if len(ca) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(ca) {
		return nil, fault.Invalidf("ca.crt holds no PEM certificate")
	}
	return roots, nil
}

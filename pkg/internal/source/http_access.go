package source

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"net/url"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// httpAccess is what a Secret grants over HTTPS.
type httpAccess struct {
	authorization string
	roots         *x509.CertPool
	// secrets are the strings that must not appear in an error.
	secrets []string
}

// httpAccess reads the Secret, if there is one, of a source at origin.
func (e Env) httpAccess(ctx context.Context, origin *url.URL, ref *v1alpha1.LocalReference) (httpAccess, error) {
	if ref == nil {
		return httpAccess{}, nil
	}
	if origin.Scheme != "https" {
		return httpAccess{}, invalidf("credentials are never sent over plain HTTP: use https://, or remove the secretRef")
	}
	return fromSecret(ctx, e, ref.Name, parseHTTPAccess)
}

func parseHTTPAccess(data map[string][]byte) (httpAccess, error) {
	username, password := secretText(data["username"]), secretText(data["password"])
	token, bearer := secretText(data["token"]), secretText(data["bearerToken"])

	var access httpAccess
	switch {
	case token != "" && password != "", bearer != "" && token+password != "":
		return access, invalidf("keep only one of token, password and bearerToken")
	case bearer != "":
		access.authorization, access.secrets = "Bearer "+bearer, []string{bearer}
	case (username == "") != (password == "") && token == "":
		return access, invalidf("username and password are needed together")
	case token+password != "":
		if username == "" {
			username = "x-access-token"
		}
		access = basicAccess(username, token+password)
	case len(data["ca.crt"]) == 0:
		return access, invalidf("HTTPS needs the key token, username and password, bearerToken, or ca.crt")
	}

	var err error
	access.roots, err = parseRoots(data["ca.crt"])
	return access, err
}

// accessOf turns the user:password or the token in a URL into basic authentication.
func accessOf(login *url.Userinfo) httpAccess {
	if login == nil {
		return httpAccess{}
	}
	password, hasPassword := login.Password()
	access := basicAccess(login.Username(), password)
	if !hasPassword {
		access.secrets = append(access.secrets, login.Username())
	}
	return access
}

func basicAccess(username, password string) httpAccess {
	basic := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
	return httpAccess{authorization: "Basic " + basic, secrets: []string{basic, password}}
}

// parseRoots adds certificates to the system's. With none it returns nil, which
// stands for the system's alone.
func parseRoots(ca []byte) (*x509.CertPool, error) {
	if len(ca) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(ca) {
		return nil, invalidf("ca.crt holds no PEM certificate")
	}
	return roots, nil
}

package source

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

func secretLoader(t *testing.T, address string, data files) *Loader {
	t.Helper()
	ref := &v1alpha1.LocalReference{Name: newSecret(t, data).Name}
	return newLoader(v1alpha1.Source{Git: &v1alpha1.GitSource{URL: address, SecretRef: ref}}, hubEnv(t))
}

func TestHTTPSCredentials(t *testing.T) {
	server := newServer(t, gitserver.Options{TLS: true, Password: "s3cret", BearerToken: "s3cret-bearer"})
	commit(t, server, "Ant")
	good := []byte("s3cret\n")
	for _, secret := range []files{
		{"ca.crt": server.CA, "token": good},
		{"ca.crt": server.CA, "username": []byte("me"), "password": good},
		{"ca.crt": server.CA, "bearerToken": []byte("s3cret-bearer")},
	} {
		loads(t, secretLoader(t, server.URL, secret), "Ant")
	}
	fails(t, secretLoader(t, server.URL, files{"token": good}), unfetched, "unknown authority")
	fails(t, secretLoader(t, server.URL, files{"ca.crt": server.CA}), unfetched, "401")
	fails(t, secretLoader(t, server.URL, files{"ca.crt": good}), invalid, "no PEM certificate")
	fails(t, secretLoader(t, server.URL, files{"tokn": good}), invalid, "needs the key token")
	fails(t, secretLoader(t, server.URL, files{"password": good}), invalid, "needed together")
	fails(t, secretLoader(t, server.URL, files{"token": good, "bearerToken": good}), invalid, "only one of")
	fails(t, secretLoader(t, newServer(t, gitserver.Options{}).URL, files{"token": good}), invalid, "plain HTTP")
}

func TestRotatedSecretIsUsedByTheNextPoll(t *testing.T) {
	server := newServer(t, gitserver.Options{TLS: true, Password: "s3cret"})
	commit(t, server, "Ant")
	secret := newSecret(t, files{"ca.crt": server.CA, "token": []byte("s3cret-expired")})
	spec := &v1alpha1.GitSource{URL: server.URL, SecretRef: &v1alpha1.LocalReference{Name: secret.Name}}
	l := newLoader(v1alpha1.Source{Git: spec}, hubEnv(t))
	fails(t, l, unfetched, "401")
	secret.Data["token"] = []byte("s3cret")
	must(t, harness.Shared(t, 0).Client.Update(t.Context(), secret))
	loads(t, l, "Ant")
}

func TestCredentialsReachNeitherAnotherHostNorAnError(t *testing.T) {
	public, private := newServer(t, gitserver.Options{TLS: true}), newServer(t, gitserver.Options{TLS: true, BearerToken: "s3cret"})
	commit(t, public, "Ant")
	commit(t, private, "Ant")
	targets := map[string]string{"public": public.URL, "private": private.URL, "plain": newServer(t, gitserver.Options{}).URL}
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, sent := strings.Split(r.URL.Path, "/")[1], r.Header.Get("Authorization"); name {
		case "page":
			http.Error(w, sent, http.StatusInternalServerError)
		case "protocol":
			_, _ = fmt.Fprintf(w, "%04xERR %s", len(sent)+8, sent)
		default:
			http.Redirect(w, r, targets[name]+"/info/refs?"+r.URL.RawQuery, http.StatusFound)
		}
	}))
	defer front.Close()
	secret := files{"ca.crt": public.CA, "bearerToken": []byte("s3cret")}
	loads(t, secretLoader(t, front.URL+"/public", secret), "Ant")
	fails(t, secretLoader(t, front.URL+"/private", secret), unfetched, "401")
	fails(t, secretLoader(t, front.URL+"/plain", secret), unfetched, "redirect")
	fails(t, secretLoader(t, front.URL+"/page", secret), unfetched, "500")
	fails(t, secretLoader(t, front.URL+"/protocol", secret), unfetched, "[redacted]")
}

func TestSSHNeedsTheIdentityAndTheHostKey(t *testing.T) {
	server, other := newServer(t, gitserver.Options{SSH: true}), newServer(t, gitserver.Options{SSH: true})
	with := func(identity, knownHosts []byte) *Loader {
		return secretLoader(t, server.URL, files{"identity": identity, "known_hosts": knownHosts})
	}
	l := with(server.Identity, server.KnownHosts)
	fails(t, l, invalid, "no commits")
	commit(t, server, "Ant")
	commit(t, server, "Bee")
	if first := loads(t, l, "Bee"); loads(t, l, "Bee") != first || server.Downloads() != 1 {
		t.Errorf("loaded again, with %d downloads", server.Downloads())
	}

	host, _, _ := bytes.Cut(server.KnownHosts, []byte(" "))
	_, otherKey, _ := bytes.Cut(other.KnownHosts, []byte(" "))
	fails(t, with(server.Identity, fmt.Appendf(nil, "%s %s", host, otherKey)), unfetched, "does not trust")
	fails(t, with(server.Identity, other.KnownHosts), invalid, "known_hosts has no key")
	fails(t, with(server.Identity, nil), invalid, "known_hosts has no key")
	fails(t, with(other.Identity, server.KnownHosts), unfetched, "unable to authenticate")
	fails(t, with([]byte("s3cret"), server.KnownHosts), invalid, "not a private key")
	fails(t, gitLoader(v1alpha1.GitSource{URL: server.URL}), invalid, "needs a secretRef")

	key, err := ssh.ParseRawPrivateKey(server.Identity)
	must(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("s3cret"))
	must(t, err)
	secret := files{"identity": pem.EncodeToMemory(block), "known_hosts": server.KnownHosts}
	fails(t, secretLoader(t, server.URL, secret), invalid, "passphrase")
	secret["password"] = []byte("s3cret")
	loads(t, secretLoader(t, server.URL, secret), "Bee")
	fails(t, secretLoader(t, server.URL+"-gone", secret), unfetched, "no such repository")
}

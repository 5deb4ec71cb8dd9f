package source

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// registryAccess is what a Secret, or the user's docker login, grants in registries.
type registryAccess struct {
	credential auth.CredentialFunc
	roots      *x509.CertPool
}

// registryAccess reads a source's Secret. Without one the hub is anonymous, and
// the command line uses what docker login has stored.
func (e Env) registryAccess(ctx context.Context, ref *v1alpha1.LocalReference) (registryAccess, error) {
	switch {
	case ref == nil && e.commandLine:
		return registryAccess{credential: dockerLogin}, nil
	case ref == nil:
		return registryAccess{credential: anyRegistry(auth.EmptyCredential)}, nil
	}
	return fromSecret(ctx, e, ref.Name, parseRegistryAccess)
}

func parseRegistryAccess(data map[string][]byte) (access registryAccess, err error) {
	login := auth.Credential{Username: secretText(data["username"]), Password: secretText(data["password"])}
	access.credential = anyRegistry(login)
	switch config := data[corev1.DockerConfigJsonKey]; {
	case len(config) > 0:
		access.credential = func(_ context.Context, host string) (auth.Credential, error) { return findLogin(config, host) }
	case (login.Username == "") != (login.Password == ""):
		return access, invalidf("username and password are needed together")
	case login.Username == "" && len(data["ca.crt"]) == 0:
		return access, invalidf("a registry needs the key .dockerconfigjson, username and password, or ca.crt")
	}
	access.roots, err = parseRoots(data["ca.crt"])
	return access, err
}

func anyRegistry(login auth.Credential) auth.CredentialFunc {
	return func(context.Context, string) (auth.Credential, error) { return login, nil }
}

// findLogin reads a docker config from a Secret. Unlike the user's own, it must
// not make the hub run credential helpers.
func findLogin(config []byte, host string) (auth.Credential, error) {
	var parsed struct {
		Auths map[string]struct {
			Auth                                             []byte
			Username, Password, IdentityToken, RegistryToken string
		}
	}
	if json.Unmarshal(config, &parsed) != nil {
		return auth.EmptyCredential, invalidf("the Secret's .dockerconfigjson is malformed: make it with kubectl create secret docker-registry")
	}
	for _, server := range slices.Sorted(maps.Keys(parsed.Auths)) {
		if registryName(server) != registryName(host) {
			continue
		}
		entry := parsed.Auths[server]
		if len(entry.Auth) > 0 {
			entry.Username, entry.Password, _ = strings.Cut(string(entry.Auth), ":")
		}
		return auth.Credential{
			Username: entry.Username, Password: entry.Password, RefreshToken: entry.IdentityToken, AccessToken: entry.RegistryToken,
		}, nil
	}
	return auth.EmptyCredential, invalidf("the Secret's .dockerconfigjson has no entry for %s", host)
}

// registryName gives the many spellings of a server in a docker config one form.
func registryName(server string) string {
	server = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(server), "https://"), "http://")
	server, _, _ = strings.Cut(server, "/")
	if server == "index.docker.io" || server == "registry-1.docker.io" {
		return "docker.io"
	}
	return strings.TrimSuffix(server, ":443")
}

func dockerLogin(ctx context.Context, host string) (auth.Credential, error) {
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, fmt.Errorf("reading the docker config: %w", err)
	}
	login, err := store.Get(ctx, credentials.ServerAddressFromRegistry(host))
	if err != nil {
		return login, fmt.Errorf("reading the docker login for %s: %w", host, err)
	}
	return login, nil
}

func secretsOf(login auth.Credential) []string {
	secrets := []string{login.RefreshToken, login.AccessToken}
	if login.Password != "" {
		secrets = append(secrets, basicAccess(login.Username, login.Password).secrets...)
	}
	return secrets
}

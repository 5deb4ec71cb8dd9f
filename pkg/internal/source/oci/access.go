package oci

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

// registryAccess is what a Secret, or the user's docker login, grants in registries.
type registryAccess struct {
	credential auth.CredentialFunc
	roots      *x509.CertPool
}

// readAccess reads a source's Secret. Without one the hub is anonymous, and
// the command line uses what docker login has stored.
func readAccess(ctx context.Context, env fetch.Env, host string, ref *v1alpha1.LocalReference) (registryAccess, error) {
	switch {
	case ref == nil && env.CommandLine:
		return registryAccess{credential: dockerLogin}, nil
	case ref == nil:
		return registryAccess{credential: anyRegistry(auth.EmptyCredential)}, nil
	}
	return fetch.FromSecret(ctx, env, ref.Name, &url.URL{Scheme: "https", Host: host}, parseRegistryAccess)
}

func parseRegistryAccess(secret fetch.Secret) (access registryAccess, err error) {
	data := secret.Data
	login := auth.Credential{Username: fetch.SecretText(data["username"]), Password: fetch.SecretText(data["password"])}
	access.credential = anyRegistry(login)
	switch config := data[corev1.DockerConfigJsonKey]; {
	case len(config) > 0:
		access.credential = func(_ context.Context, host string) (auth.Credential, error) { return findLogin(config, host) }
	case (login.Username == "") != (login.Password == ""):
		return access, fault.Invalidf("username and password are needed together")
	case login.Username == "" && len(data["ca.crt"]) == 0:
		return access, fault.Invalidf("a registry needs the key .dockerconfigjson, username and password, or ca.crt")
	}
	access.roots, err = web.ParseRoots(data["ca.crt"])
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
		return auth.EmptyCredential, fault.Invalidf("the Secret's .dockerconfigjson is malformed: make it with kubectl create secret docker-registry")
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
	return auth.EmptyCredential, fault.Invalidf("the Secret's .dockerconfigjson has no entry for %s", host)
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
		secrets = append(secrets, web.BasicAccess(login.Username, login.Password).Secrets...)
	}
	return secrets
}

package oci

import (
	"context"
	"crypto/x509"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hosts"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

// registryAccess is what a Secret, or the user's docker login, grants in one repository.
type registryAccess struct {
	login auth.Credential
	// withheld says why there is no login, which matters only if the registry asks for one.
	withheld error
	roots    *x509.CertPool
	// hosts is nil unless the access comes from a Secret.
	hosts *hosts.List
}

func addressOf(ref registry.Reference) *url.URL { return &url.URL{Scheme: "https", Host: ref.Host()} }

// readAccess reads a source's Secret. Without one the hub is anonymous, and
// the command line uses what docker login has stored.
func readAccess(ctx context.Context, env fetch.Env, ref registry.Reference, secret *v1alpha1.LocalReference) (registryAccess, error) {
	switch {
	case secret == nil && env.CommandLine:
		return dockerLogin(ctx, ref)
	case secret == nil:
		return registryAccess{}, nil
	}
	return fetch.FromSecret(ctx, env, secret.Name, addressOf(ref), func(secret fetch.Secret) (access registryAccess, err error) {
		data := secret.Data
		access.hosts = &secret.Hosts
		access.login = auth.Credential{Username: fetch.SecretText(data["username"]), Password: fetch.SecretText(data["password"])}
		switch config := data[corev1.DockerConfigJsonKey]; {
		case len(config) > 0:
			if access.login, _, err = findLogin(ctx, config, ref); err != nil {
				return access, err
			}
		case (access.login.Username == "") != (access.login.Password == ""):
			return access, fault.Invalidf("username and password are needed together")
		case access.login.Username == "" && len(data["ca.crt"]) == 0:
			return access, fault.Invalidf("a registry needs the key .dockerconfigjson, username and password, or ca.crt")
		}
		access.roots, err = web.ParseRoots(data["ca.crt"])
		return access, err
	})
}

func secretsOf(login auth.Credential) []string {
	secrets := []string{login.RefreshToken, login.AccessToken}
	if login.Password != "" {
		secrets = append(secrets, web.BasicAccess(login.Username, login.Password).Secrets...)
	}
	return secrets
}

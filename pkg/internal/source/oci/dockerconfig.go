package oci

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// oras's own errors can quote a login.
var errMalformedConfig = fault.Invalidf("the Docker config is malformed: make it with kubectl create secret docker-registry")

// findLogin returns the login that the kubelet would try first, and its key. It runs no
// credential helper. oras decodes the entry, but would drop the path of its key.
func findLogin(ctx context.Context, config []byte, ref registry.Reference) (auth.Credential, string, error) {
	var parsed struct{ Auths map[string]json.RawMessage }
	text, err := yamltext.Decode(config)
	if err != nil || json.Unmarshal([]byte(text), &parsed) != nil {
		return auth.EmptyCredential, "", errMalformedConfig
	}
	// What sorts last is the most specific: a longer path, and a name rather than a *.
	var best, key string
	for _, server := range slices.Sorted(maps.Keys(parsed.Auths)) {
		if scope := scopeOf(server); scope > best && covers(scope, scopeOf(ref.Registry)+"/"+ref.Repository) {
			best, key = scope, server
		}
	}
	if best == "" {
		return auth.EmptyCredential, "", fault.Invalidf("the Docker config has no entry for %s/%s", ref.Registry, ref.Repository)
	}
	store, err := credentials.NewMemoryStoreFromDockerConfig(fmt.Appendf(nil, `{"auths":{"entry":%s}}`, parsed.Auths[key]))
	if err != nil {
		return auth.EmptyCredential, "", errMalformedConfig
	}
	login, err := store.Get(ctx, "entry")
	return login, best, err
}

var serverKey = regexp.MustCompile(`(?s)^(?:https?://)?([^/]*?)(?::443)?(?:/v[12])?(/.*?)??/?$`)

// scopeOf gives the many spellings of a key one form, HOST[:PORT][/PATH].
func scopeOf(server string) string {
	parts := serverKey.FindStringSubmatch(strings.ToLower(server))
	if parts[1] == "index.docker.io" || parts[1] == "registry-1.docker.io" {
		parts[1] = "docker.io"
	}
	return parts[1] + parts[2]
}

// covers has the kubelet's rules: a * stands for one part of a host's name, the
// ports are the same, and the path is a prefix.
func covers(scope, repository string) bool {
	split := func(s string) (parts, port, rest string) {
		hostPort, rest, _ := strings.Cut(s, "/")
		u := url.URL{Host: hostPort}
		return strings.ReplaceAll(u.Hostname(), ".", "/"), u.Port(), rest
	}
	pattern, scopePort, prefix := split(scope)
	host, port, name := split(repository)
	matched, _ := path.Match(pattern, host) // A malformed pattern matches nothing.
	return matched && port == scopePort && strings.HasPrefix(name, prefix)
}

// dockerLogin reads the user's own config, and may run the credential helper that it names.
func dockerLogin(ctx context.Context, ref registry.Reference) (registryAccess, error) {
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return registryAccess{}, fmt.Errorf("reading the Docker config: %w", err)
	}
	config, _ := os.ReadFile(store.ConfigPath()) // The store has read it, unless there is none.
	if login, scope, _ := findLogin(ctx, config, ref); login != auth.EmptyCredential && strings.ContainsAny(scope, "/*") {
		return registryAccess{login: login}, nil
	}
	login, err := credentials.Credential(store)(ctx, ref.Host())
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": auth '") // The login itself would follow.
		return registryAccess{withheld: fmt.Errorf("your docker login could not be read: %s", fault.Summary(cause))}, nil
	}
	return registryAccess{login: login}, nil
}

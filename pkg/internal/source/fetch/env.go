package fetch

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/internal/hosts"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// Env is what the hub lends to its sources.
type Env struct {
	// Client reads Secrets, ConfigMaps and Flux sources. It should not be cached.
	Client client.Reader
	// Namespace is the hub's.
	Namespace string
	// Root is the hub's --source-root. Empty disables directory sources.
	Root string

	// CommandLine says that there is no hub, and the user's own logins apply.
	CommandLine bool
}

// Get reads an object in the hub's namespace.
func (e Env) Get(ctx context.Context, kind, name string, into client.Object) error {
	ctx, cancel := WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	key := client.ObjectKey{Namespace: e.Namespace, Name: name}
	if err := e.Client.Get(ctx, key, into); err != nil {
		return fmt.Errorf("reading %s %s: %w", kind, key, err)
	}
	return nil
}

// A Secret holds a source's credentials.
type Secret struct {
	Data map[string][]byte
	// Hosts has to be asked before they are sent anywhere but to the source's own address.
	Hosts hosts.List
}

// FromSecret reads a Secret in the hub's namespace whose credentials are about to be
// sent to an address. If the Secret allows that, parse makes sense of it.
func FromSecret[T any](ctx context.Context, env Env, name string, to *url.URL, parse func(Secret) (T, error)) (T, error) {
	var (
		secret corev1.Secret
		none   T
	)
	if err := env.Get(ctx, "Secret", name, &secret); err != nil {
		return none, err
	}
	allowed, err := hosts.Of(&secret.ObjectMeta)
	if err == nil {
		err = allowed.Check(to)
	}
	if err != nil {
		return none, fault.Invalid(err)
	}
	parsed, err := parse(Secret{Data: secret.Data, Hosts: allowed})
	if err != nil {
		err = fmt.Errorf("in Secret %s: %w", name, err)
	}
	return parsed, err
}

// SecretText drops the newline that a key made with --from-file usually ends in.
func SecretText(value []byte) string { return strings.TrimRight(string(value), "\r\n") }

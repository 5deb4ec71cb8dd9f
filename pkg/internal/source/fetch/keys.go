package fetch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A Signed source can tell who signed what it holds.
type Signed interface {
	// PollSigned is Poll for an offer whose Download fails unless one of the keys
	// signed it. Its Version has to change whenever a signature may have.
	PollSigned(ctx context.Context, keys Keys) (Offer, error)
}

// Keys are the public keys that may sign a source.
type Keys struct {
	// Secret is the name of the Secret that they come from.
	Secret string
	// Files are its values, in order of their names. There is at least one.
	Files []manifest.File
}

// ReadKeys reads a Secret of public keys. They are sent nowhere, so it need name no hosts.
func ReadKeys(ctx context.Context, env Env, name string) (Keys, error) {
	var secret corev1.Secret
	if err := env.Get(ctx, "Secret", name, &secret); err != nil {
		return Keys{}, err
	}
	if len(secret.Data) == 0 {
		return Keys{}, fault.Invalidf("there is no public key in Secret %s", name)
	}
	keys := Keys{Secret: name}
	for _, file := range slices.Sorted(maps.Keys(secret.Data)) {
		keys.Files = append(keys.Files, manifest.File{Name: file, Data: secret.Data[file]})
	}
	return keys, nil
}

// Digest changes whenever the keys do.
func (k Keys) Digest() string {
	sum := sha256.New()
	for _, file := range k.Files {
		_, _ = fmt.Fprintf(sum, "%q %q\n", file.Name, file.Data)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

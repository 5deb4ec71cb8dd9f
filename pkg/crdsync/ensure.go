package crdsync

import (
	"context"
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Ensure gives an operator its own CRDs at start-up, as the set "default" with
// the default policy. A CRD that is right already costs nothing but one list of
// metadata; one that retires a version or a field is migrated before Ensure returns.
//
// With no error, the CRDs are served and the State is Synced or Held. Ensure does
// not wait out a hold, since the caller may be the very webhook that it waits for:
// start serving, then call Ensure again. Unlike Apply, it returns an error for a
// Blocked result, so that an operator does not start on CRDs that are not its own.
func Ensure(ctx context.Context, cfg *rest.Config, crds ...*apiextensionsv1.CustomResourceDefinition) (Result, error) {
	return EnsureVersion(ctx, cfg, "", crds...)
}

// EnsureVersion is like Ensure, for an operator that knows its own semantic version.
// It leaves alone a CRD that a later version has written, so an old pod that restarts
// during a rolling update takes nothing back.
func EnsureVersion(ctx context.Context, cfg *rest.Config, version string, crds ...*apiextensionsv1.CustomResourceDefinition) (Result, error) {
	bundle, err := manifest.New(crds...)
	if err != nil {
		return failed(err)
	}
	result, err := Apply(ctx, cfg, Set{Name: "default", Bundle: bundle, Version: version}, Options{Wait: waitUnlessHeld})
	if err == nil && result.State == v1alpha1.StateBlocked {
		err = errors.New(result.Message)
	}
	return result, err
}

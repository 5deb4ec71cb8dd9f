package source

import (
	"cmp"
	"context"
	_ "crypto/sha512" // Flux can be told to digest with SHA-384 or SHA-512.
	"fmt"

	"github.com/opencontainers/go-digest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

const fluxGroup = "source.toolkit.fluxcd.io"

// fluxVersions are tried in order. Each kind reached v1 in a different release.
var fluxVersions = []string{"v1", "v1beta2", "v1beta1"}

type fluxSource struct {
	spec v1alpha1.FluxSource
	env  Env
}

// fluxObject is what all kinds and versions of Flux sources have in common.
type fluxObject struct {
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Artifact   fluxArtifact       `json:"artifact"`
	} `json:"status"`
}

type fluxArtifact struct {
	URL      string `json:"url"`
	Revision string `json:"revision"`
	Digest   string `json:"digest"`
	// Checksum is the SHA-256 that Flux gave before it had Digest.
	Checksum string `json:"checksum"`
}

func (f fluxSource) Poll(ctx context.Context) (fetch.Offer, error) {
	key := client.ObjectKey{Namespace: cmp.Or(f.spec.Namespace, f.env.Namespace), Name: f.spec.Name}
	name := fmt.Sprintf("%s %s", f.spec.Kind, key)
	object, err := f.get(ctx, key)
	if err != nil {
		return fetch.Offer{}, fmt.Errorf("reading %s: %w", name, err)
	}
	artifact := object.Status.Artifact
	if artifact.URL == "" {
		// The condition's message stays in its namespace: it may quote a private URL.
		why := "has Flux's source-controller seen it?"
		if ready := meta.FindStatusCondition(object.Status.Conditions, "Ready"); ready != nil {
			why = "its status says " + fault.Summary(ready.Reason)
		}
		return fetch.Offer{}, fmt.Errorf("%s has no artifact yet; %s", name, why)
	}
	sum, err := digest.Parse(cmp.Or(artifact.Digest, "sha256:"+artifact.Checksum))
	if err != nil {
		return fetch.Offer{}, fault.Invalidf("the artifact of %s cannot be verified without a SHA-256, SHA-384 or SHA-512 digest: %w", name, err)
	}
	return fetch.Offer{Version: sum.String() + artifact.Revision, Download: func() (fetch.Download, error) {
		files, err := downloadFluxArtifact(ctx, artifact.URL, sum)
		if err != nil {
			return fetch.Download{}, fmt.Errorf("the artifact of %s: %w", name, err)
		}
		return fetch.Download{Tree: &tree.Tree{FS: files, Path: f.spec.Path}, Origin: fault.Summary(cmp.Or(artifact.Revision, sum.String()))}, nil
	}}, nil
}

func (f fluxSource) get(ctx context.Context, key client.ObjectKey) (fluxObject, error) {
	ctx, cancel := fetch.WithTimeout(ctx, fetch.AnswerTimeout)
	defer cancel()
	var object fluxObject
	missing := fmt.Errorf("the hub's cluster has no %s.%s; is Flux installed there?", f.spec.Kind, fluxGroup)
	for _, version := range fluxVersions {
		var found unstructured.Unstructured
		found.SetGroupVersionKind(schema.GroupVersionKind{Group: fluxGroup, Version: version, Kind: f.spec.Kind})
		switch err := f.env.Client.Get(ctx, key, &found); {
		case meta.IsNoMatchError(err):
		case apierrors.IsNotFound(err):
			// The client may remember a version that is no longer served.
			missing = err
		case err != nil:
			return object, err
		default:
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &object)
			return object, err
		}
	}
	return object, missing
}

func downloadFluxArtifact(ctx context.Context, address string, want digest.Digest) (*tree.Memory, error) {
	u, err := web.ParseURL(address)
	if err != nil {
		return nil, err
	}
	got, err := web.Get(ctx, web.NewClient(ctx, u, web.Access{}), u, nil)
	if err != nil {
		return nil, fault.Redact(err, nil)
	}
	// This is worth another try: Flux may be rewriting the file.
	if sum := want.Algorithm().FromBytes(got.Body); sum != want {
		return nil, fmt.Errorf("its digest is %s, but its status says %s", sum, want)
	}
	return tree.ReadArchive(ctx, fault.Describe(address), got.Body)
}

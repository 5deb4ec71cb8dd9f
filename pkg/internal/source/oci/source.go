// Package oci fetches artifacts from registries.
package oci

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/cosign"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

const maxLayers = 5000

// Source is an artifact in a registry.
type Source struct {
	Spec v1alpha1.OCISource
	Env  fetch.Env
}

// Poll implements fetch.Source.
func (o Source) Poll(ctx context.Context) (fetch.Offer, error) { return o.poll(ctx, cosign.Keys{}) }

// PollSigned implements fetch.Signed.
func (o Source) PollSigned(ctx context.Context, from fetch.Keys) (fetch.Offer, error) {
	keys, err := cosign.ParseKeys(from)
	if err != nil {
		return fetch.Offer{}, err
	}
	if keys.Empty() {
		return fetch.Offer{}, fault.Invalidf("there is no cosign public key in Secret %s: put cosign.pub in it", from.Secret)
	}
	return o.poll(ctx, keys)
}

func (o Source) poll(ctx context.Context, keys cosign.Keys) (fetch.Offer, error) {
	repository, err := Open(ctx, o.Env, o.Spec.Ref, o.Spec.PlainHTTP, o.Spec.SecretRef)
	if err != nil {
		return fetch.Offer{}, err
	}
	resolveCtx, cancel := fetch.WithTimeout(ctx, fetch.AnswerTimeout)
	defer cancel()
	root, err := repository.Resolve(resolveCtx, repository.Reference.ReferenceOrDefault())
	if err != nil {
		return fetch.Offer{}, repository.Explain(resolveCtx, err)
	}
	var signatures Signatures
	if !keys.Empty() {
		signatures = repository.Signatures(resolveCtx, root)
	}
	return fetch.Offer{Version: root.Digest.String() + signatures.Version(), Download: func() (fetch.Download, error) {
		if !keys.Empty() {
			if err := signatures.Verify(ctx, keys); err != nil {
				return fetch.Download{}, repository.Explain(ctx, err)
			}
		}
		got, err := o.download(ctx, repository, root)
		if err != nil {
			return fetch.Download{}, repository.Explain(ctx, err)
		}
		return got, nil
	}}, nil
}

// download relies on content.FetchAll to check each size and digest.
func (o Source) download(ctx context.Context, repository *Repository, root ocispec.Descriptor) (fetch.Download, error) {
	artifact, err := repository.Manifest(ctx, root)
	switch {
	case err != nil:
		return fetch.Download{}, err
	case strings.HasPrefix(artifact.Config.MediaType, "application/vnd.cncf.helm."):
		return fetch.Download{}, fault.Invalidf("it is a Helm chart: use the helm source")
	case len(artifact.Layers) == 0:
		return fetch.Download{}, fault.Invalidf("it has no layers; if it is an index, give the digest of one of its artifacts")
	case len(artifact.Layers) > maxLayers:
		return fetch.Download{}, fault.Invalidf("it has more layers than the limit of %d", maxLayers)
	}
	files := tree.NewMemory()
	for i, layer := range artifact.Layers {
		data, err := content.FetchAll(ctx, repository.Blobs(), layer)
		if err != nil {
			return fetch.Download{}, fmt.Errorf("layer %d: %w", i+1, err)
		}
		title := layer.Annotations[ocispec.AnnotationTitle]
		if tree.IsArchive(data) {
			err = files.Unpack(ctx, cmp.Or(fault.Summary(title), fmt.Sprintf("layer %d", i+1)), data)
		} else {
			err = files.Add(cmp.Or(title, fmt.Sprintf("layer-%d.yaml", i+1)), 0, layer.Size, bytes.NewReader(data))
		}
		if err != nil {
			return fetch.Download{}, err
		}
	}
	got := fetch.Download{
		Tree:        &tree.Tree{FS: files, Path: o.Spec.Path},
		Origin:      repository.Reference.String(),
		ChangeCause: cmp.Or(artifact.Annotations[ocispec.AnnotationDescription], artifact.Annotations[ocispec.AnnotationRevision]),
		Final:       repository.Reference.ValidateReferenceAsDigest() == nil,
	}
	if !got.Final {
		got.Origin += "@" + root.Digest.String()
	}
	return got, nil
}

package oci

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"

	"github.com/crdfleet/crdfleet/pkg/internal/source/cosign"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// maxSignatures bounds both the manifests and the layers that are fetched for one artifact.
const maxSignatures = 200

var errTooManySignatures = fault.Invalidf("it has more signatures and attestations than the limit of %d", maxSignatures)

// Signatures are the manifests that may hold the cosign signatures of an artifact.
type Signatures struct {
	repository *Repository
	subject    digest.Digest
	manifests  []ocispec.Descriptor
	// unlisted is why there may be more.
	unlisted error
}

// Signatures looks under an artifact's .sig tag and among its referrers. Some registries
// refuse one of the two, which matters only if the other has no good signature.
func (r *Repository) Signatures(ctx context.Context, of ocispec.Descriptor) Signatures {
	s := Signatures{repository: r, subject: of.Digest}
	s.unlisted = r.Referrers(ctx, of, "", func(referrers []ocispec.Descriptor) error {
		for _, referrer := range referrers {
			if len(s.manifests) == maxSignatures {
				return errTooManySignatures
			}
			if cosign.MayHoldSignature(referrer.ArtifactType) && referrer.Digest.Validate() == nil {
				s.manifests = append(s.manifests, referrer)
			}
		}
		return nil
	})
	switch tagged, err := r.Resolve(ctx, strings.Replace(of.Digest.String(), ":", "-", 1)+".sig"); {
	case err == nil:
		s.manifests = append(s.manifests, tagged)
	case !errors.Is(err, errdef.ErrNotFound):
		s.unlisted = err
	}
	return s
}

// Version changes when a signature is added or removed.
func (s Signatures) Version() string {
	digests := make([]string, len(s.manifests))
	for i, manifest := range s.manifests {
		digests[i] = manifest.Digest.String()
	}
	slices.Sort(digests)
	return fmt.Sprint(digests)
}

// Verify succeeds if one of the keys has signed the artifact's digest.
func (s Signatures) Verify(ctx context.Context, keys cosign.Keys) error {
	failures, left := []error{s.unlisted}, maxSignatures
	for _, found := range s.manifests {
		manifest, err := s.repository.Manifest(ctx, found)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		for _, layer := range manifest.Layers {
			if !cosign.IsSignature(layer) {
				continue
			}
			if left--; left < 0 {
				return errTooManySignatures
			}
			data, err := content.FetchAll(ctx, s.repository.Blobs(), layer)
			if err == nil {
				err = keys.Verify(s.subject, layer, data)
			}
			if err == nil {
				return nil
			}
			failures = append(failures, err)
		}
	}
	// What could not be fetched may be the good one, and so is no refusal.
	refusal := cosign.ErrUnsigned
	for _, err := range failures {
		switch {
		case err == nil, errors.Is(err, cosign.ErrUnsigned):
		case !fault.IsInvalid(err):
			return err
		default:
			refusal = err
		}
	}
	return fmt.Errorf("%s is refused: %w", s.subject, refusal)
}

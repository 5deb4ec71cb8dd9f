package helm

import (
	"context"
	"errors"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/oci"
)

const maxChartTags = 100_000

var errNotAChart = fault.Invalidf("the artifact is not a Helm chart: use the oci source")

func (h *Source) findInRegistry(ctx context.Context, by *signers) (packedChart, error) {
	repository, err := oci.Open(ctx, h.Env, strings.TrimRight(h.Spec.Repository, "/")+"/"+h.Spec.Chart, h.Spec.PlainHTTP, h.Spec.SecretRef)
	if err != nil {
		return packedChart{}, err
	}
	return h.findIn(ctx, repository, h.Spec.Version, by)
}

func (h *Source) findIn(ctx context.Context, repository *oci.Repository, wanted string, by *signers) (packedChart, error) {
	findCtx, cancel := fetch.WithTimeout(ctx, fetch.AnswerTimeout)
	defer cancel()
	version, found, err := resolveChart(findCtx, repository, wanted)
	if err != nil {
		return packedChart{}, repository.Explain(findCtx, err)
	}
	var signatures oci.Signatures
	if by != nil && !by.cosign.Empty() {
		signatures = repository.Signatures(findCtx, found)
	}
	return packedChart{identity: version + "@" + found.Digest.String() + signatures.Version(), version: version, download: func() ([]byte, error) {
		packed, artifact, err := pullChart(ctx, repository, found)
		if err == nil && by != nil {
			err = by.checkEither(ctx, signatures, func() error {
				signed, err := pullLayer(ctx, repository, artifact, registry.ProvLayerMediaType)
				if err != nil {
					return err
				}
				return by.checkProvenance(h.Spec.Chart, version, packed, signed)
			})
		}
		if err != nil {
			return nil, repository.Explain(ctx, err)
		}
		return packed, nil
	}}, nil
}

// Pull downloads what a reference names in a registry, if that is a chart.
func Pull(ctx context.Context, env fetch.Env, reference string) (packed []byte, isChart bool, err error) {
	repository, err := oci.Open(ctx, env, reference, false, nil)
	if err != nil {
		return nil, false, err
	}
	found, err := repository.Resolve(ctx, repository.Reference.ReferenceOrDefault())
	if err == nil {
		packed, _, err = pullChart(ctx, repository, found)
	}
	if err != nil && !errors.Is(err, errNotAChart) {
		return nil, false, repository.Explain(ctx, err)
	}
	return packed, err == nil, nil
}

// resolveChart finds the manifest of a version, or of the newest in a range. A
// tag has "_" for a version's "+".
func resolveChart(ctx context.Context, r *oci.Repository, wanted string) (string, ocispec.Descriptor, error) {
	resolve := func(version string) (ocispec.Descriptor, error) {
		return r.Resolve(ctx, strings.ReplaceAll(version, "+", "_"))
	}
	if r.Reference.Reference != "" {
		// An index has named the tag or the digest.
		found, err := resolve(r.Reference.Reference)
		return wanted, found, err
	}
	if isExactVersion(wanted) {
		if found, err := resolve(wanted); !errors.Is(err, errdef.ErrNotFound) {
			return wanted, found, err
		}
	}
	var versions []string
	err := r.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			// Moving tags, such as 1.2, are not versions.
			if version := strings.ReplaceAll(tag, "_", "+"); isExactVersion(version) {
				versions = append(versions, version)
			}
		}
		if len(versions) > maxChartTags {
			return fault.Invalidf("there are more versions than the limit of %d: give an exact one", maxChartTags)
		}
		return nil
	})
	if err != nil {
		return "", ocispec.Descriptor{}, err
	}
	version, err := pickVersion(versions, wanted)
	if err != nil {
		return "", ocispec.Descriptor{}, err
	}
	found, err := resolve(version)
	return version, found, err
}

// pullChart downloads the chart of a manifest, verifying the digests of both.
func pullChart(ctx context.Context, r *oci.Repository, found ocispec.Descriptor) ([]byte, *ocispec.Manifest, error) {
	artifact, err := r.Manifest(ctx, found)
	if err != nil {
		return nil, nil, err
	}
	if artifact.Config.MediaType != registry.ConfigMediaType {
		return nil, nil, errNotAChart
	}
	packed, err := pullLayer(ctx, r, artifact, registry.ChartLayerMediaType, registry.LegacyChartLayerMediaType)
	if packed == nil && err == nil {
		err = errNotAChart
	}
	return packed, artifact, err
}

// pullLayer downloads the first layer of one of these types, and returns nil if there is none.
func pullLayer(ctx context.Context, r *oci.Repository, artifact *ocispec.Manifest, mediaTypes ...string) ([]byte, error) {
	for _, layer := range artifact.Layers {
		if slices.Contains(mediaTypes, layer.MediaType) {
			return content.FetchAll(ctx, r.Blobs(), layer)
		}
	}
	return nil, nil
}

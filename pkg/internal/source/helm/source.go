// Package helm fetches charts, and renders them with Helm's engine and no cluster.
package helm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
)

// Source is a chart in a repository or a registry.
type Source struct {
	Spec v1alpha1.HelmSource
	Env  fetch.Env
	// index is what the last poll of an HTTP repository found.
	index chartIndex
}

// A packedChart is a version of a chart that has not been downloaded yet.
type packedChart struct {
	// identity changes whenever the bytes or their signatures may have.
	identity, version string
	download          func() ([]byte, error)
}

// Poll implements fetch.Source.
func (h *Source) Poll(ctx context.Context) (fetch.Offer, error) { return h.poll(ctx, nil) }

// poll takes any chart if by is nil.
func (h *Source) poll(ctx context.Context, by *signers) (fetch.Offer, error) {
	packed, err := h.find(ctx, by)
	if err != nil {
		return fetch.Offer{}, err
	}
	return fetch.Offer{Version: packed.identity, Download: func() (fetch.Download, error) {
		data, err := packed.download()
		return fetch.Download{Chart: data, Origin: h.Spec.Chart + " " + fault.Summary(packed.version)}, err
	}}, nil
}

func (h *Source) find(ctx context.Context, by *signers) (packedChart, error) {
	// The address is not repeated, in case it holds a credential.
	address, err := url.Parse(h.Spec.Repository)
	switch {
	case err != nil, address.Host == "", !slices.Contains([]string{"https", "http", "oci"}, address.Scheme):
		return packedChart{}, fault.Invalidf("the chart repository has to be an https:// or oci:// address")
	case address.RawQuery != "" || address.Fragment != "":
		return packedChart{}, fault.Invalidf("the chart repository's address has a query or a fragment: use the fields version and secretRef instead")
	case address.User != nil && !h.Env.CommandLine:
		return packedChart{}, fault.Invalidf("the chart repository's address holds credentials: move them to a Secret and set secretRef")
	case strings.ContainsAny(h.Spec.Chart, ":@"):
		return packedChart{}, fault.Invalidf("the chart's name has a tag or digest: use the field version instead")
	case address.Scheme == "oci":
		return h.findInRegistry(ctx, by)
	case h.Spec.PlainHTTP:
		return packedChart{}, fault.Invalidf("plainHTTP is for oci:// repositories: remove it, and write http:// if that is what you mean")
	}
	return h.findInIndex(ctx, address, by)
}

// pickVersion makes Helm's choice: the version that is called wanted, or else the
// newest in that range. Pre-releases count only if the range names one.
func pickVersion(versions []string, wanted string) (string, error) {
	versions = slices.DeleteFunc(slices.Clone(versions), func(text string) bool {
		_, err := semver.NewVersion(text)
		return err != nil
	})
	slices.SortStableFunc(versions, func(a, b string) int { return semver.MustParse(b).Compare(semver.MustParse(a)) })
	if _, err := semver.NewConstraint(cmp.Or(wanted, "*")); err != nil {
		return "", fault.Invalidf("%q is not a version or a semver range", wanted)
	}
	if len(versions) == 0 {
		return "", fault.Invalidf("the repository has no version of this chart")
	}
	picked, err := registry.GetTagMatchingVersionOrConstraint(versions, wanted)
	if err != nil {
		return "", fault.Invalidf("no version matches %s; the newest is %s", cmp.Or(wanted, "* (any stable one)"), fault.Summary(versions[0]))
	}
	return picked, nil
}

func isExactVersion(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

func chartError(name string, err error) error { return fmt.Errorf("chart %s: %w", name, err) }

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
	// identity changes whenever the bytes may have.
	identity, version string
	download          func() ([]byte, error)
}

// Poll implements fetch.Source.
func (h *Source) Poll(ctx context.Context) (fetch.Offer, error) {
	packed, err := h.find(ctx)
	if err != nil {
		return fetch.Offer{}, err
	}
	return fetch.Offer{Version: packed.identity, Download: func() (fetch.Download, error) {
		data, err := packed.download()
		return fetch.Download{Chart: data, Origin: h.Spec.Chart + " " + fault.Summary(packed.version)}, err
	}}, nil
}

func (h *Source) find(ctx context.Context) (packedChart, error) {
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
		return h.findInRegistry(ctx)
	case h.Spec.PlainHTTP:
		return packedChart{}, fault.Invalidf("plainHTTP is for oci:// repositories: remove it, and write http:// if that is what you mean")
	}
	return h.findInIndex(ctx, address)
}

// pickVersion returns the index of the version that is called wanted, or else of
// the newest in that range. Pre-releases count only if the range names one.
func pickVersion(versions []string, wanted string) (int, error) {
	if i := slices.Index(versions, wanted); i >= 0 && isExactVersion(wanted) {
		return i, nil
	}
	allowed, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return 0, fault.Invalidf("%q is not a version or a semver range", wanted)
	}
	var (
		picked       int
		best, newest *semver.Version
	)
	for i, text := range versions {
		version, err := semver.NewVersion(text)
		if err != nil {
			continue
		}
		if newest == nil || version.GreaterThan(newest) {
			newest = version
		}
		if allowed.Check(version) && (best == nil || version.GreaterThan(best)) {
			picked, best = i, version
		}
	}
	switch {
	case newest == nil:
		return 0, fault.Invalidf("the repository has no version of this chart")
	case best == nil:
		return 0, fault.Invalidf("no version matches %s; the newest is %s", cmp.Or(wanted, "* (any stable one)"), fault.Summary(newest.Original()))
	}
	return picked, nil
}

func isExactVersion(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

func chartError(name string, err error) error { return fmt.Errorf("chart %s: %w", name, err) }

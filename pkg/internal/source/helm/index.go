package helm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

// A chartIndex is what is kept of a repository's index.yaml.
type chartIndex struct {
	// conditions are the headers that ask for it only if it has changed.
	conditions http.Header
	sum        [sha256.Size]byte
	entries    []indexEntry
}

// An indexEntry is one version of the chart.
type indexEntry struct {
	Version string   `yaml:"version"`
	Digest  string   `yaml:"digest"`
	URLs    []string `yaml:"urls"`
}

func (h *Source) findInIndex(ctx context.Context, address *url.URL) (packedChart, error) {
	access, err := h.indexAccess(ctx, address)
	if err != nil {
		return packedChart{}, err
	}
	address.User = nil
	client, index := web.NewClient(ctx, address, access), address.JoinPath("index.yaml")
	if err := h.index.refresh(ctx, client, index, h.Spec.Chart); err != nil {
		return packedChart{}, fault.Redact(err, access.Secrets)
	}
	entry, err := h.index.pick(h.Spec.Version)
	if err != nil {
		return packedChart{}, fmt.Errorf("%s: %w", index, chartError(h.Spec.Chart, err))
	}
	location, err := index.Parse(entry.URLs[0])
	if err == nil && location.Scheme == "oci" {
		return packedChart{}, fault.Invalidf("%s: the chart is kept at %s: use that registry as the repository", index, fault.Summary(fault.Describe(location.String())))
	} else if err != nil || location.Scheme != "https" && location.Scheme != address.Scheme {
		return packedChart{}, fault.Invalidf("%s: the URL of version %s is malformed, or not HTTPS", index, fault.Summary(entry.Version))
	}
	return packedChart{identity: fmt.Sprint(entry), version: entry.Version, download: func() ([]byte, error) {
		got, err := web.Get(ctx, client, location, nil)
		if err != nil {
			return nil, fault.Redact(err, access.Secrets)
		}
		sum := fmt.Sprintf("%x", sha256.Sum256(got.Body))
		if entry.Digest != "" && !strings.EqualFold(sum, strings.TrimPrefix(entry.Digest, "sha256:")) {
			// This is worth retrying: a cache may be behind the index.
			return nil, fmt.Errorf("%s has the digest %s, but the index says %s", fault.Summary(fault.Describe(location.String())), sum, fault.Summary(entry.Digest))
		}
		return got.Body, nil
	}}, nil
}

// indexAccess takes a login from the Secret or, on the command line, the address.
func (h *Source) indexAccess(ctx context.Context, address *url.URL) (web.Access, error) {
	if address.User == nil {
		return web.SecretAccess(ctx, h.Env, address, h.Spec.SecretRef)
	}
	if address.Scheme != "https" {
		return web.Access{}, fault.Invalidf("credentials are never sent over plain HTTP: use https://")
	}
	return web.AccessOf(address.User), nil
}

func (c *chartIndex) refresh(ctx context.Context, client *http.Client, address *url.URL, chart string) error {
	got, err := web.Get(ctx, client, address, c.conditions)
	if err != nil || got.Unchanged {
		return err
	}
	next := chartIndex{conditions: got.Conditions, sum: sha256.Sum256(got.Body), entries: c.entries}
	if next.sum != c.sum {
		if err := tree.CheckNodes(address.String(), got.Body); err != nil {
			return err
		}
		// Other charts' entries are left undecoded, so a faulty one does no harm.
		var index struct {
			Entries map[string]yaml.Node `yaml:"entries"`
		}
		if yaml.Unmarshal(got.Body, &index) != nil || index.Entries == nil {
			return fault.Invalidf("%s is not a chart repository's index, perhaps a web page: use the address that helm repo add takes", address)
		}
		next.entries = nil
		if node, ok := index.Entries[chart]; ok && node.Decode(&next.entries) != nil {
			return fault.Invalidf("%s:%d: the entries of chart %s are malformed", address, node.Line, chart)
		}
	}
	*c = next
	return nil
}

func (c *chartIndex) pick(wanted string) (indexEntry, error) {
	versions := make([]string, len(c.entries))
	for i, entry := range c.entries {
		versions[i] = entry.Version
	}
	i, err := pickVersion(versions, wanted)
	if err != nil {
		return indexEntry{}, err
	}
	if len(c.entries[i].URLs) == 0 {
		return indexEntry{}, fault.Invalidf("version %s has no URL", fault.Summary(versions[i]))
	}
	return c.entries[i], nil
}

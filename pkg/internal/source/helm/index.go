package helm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// A chartIndex is what is kept of a repository's index.yaml. Helm's own reader
// takes only a file on disk, and holds every chart of it in memory several times over.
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

func (c *chartIndex) refresh(ctx context.Context, client *http.Client, address *url.URL, chart string) error {
	got, err := web.Get(ctx, client, address, c.conditions)
	if err != nil || got.Unchanged {
		return err
	}
	next := chartIndex{conditions: got.Conditions, sum: sha256.Sum256(got.Body), entries: c.entries}
	if next.sum != c.sum {
		// The whole is needed if the chart uses another's anchor, or the layout is not Helm's.
		if next.entries, err = parseEntries(address, withoutOtherCharts(got.Body, chart), chart); err != nil {
			next.entries, err = parseEntries(address, got.Body, chart)
		}
	}
	if err == nil {
		*c = next
	}
	return err
}

// withoutOtherCharts drops what lies beneath the name of every other chart, in an
// index that is laid out as Helm writes it. The largest have tens of megabytes.
func withoutOtherCharts(index []byte, chart string) (kept []byte) {
	var inEntries, inOther bool
	for line := range bytes.Lines(index) {
		text := bytes.TrimSpace(line)
		switch indent := len(line) - len(bytes.TrimLeft(line, " ")); {
		case len(text) == 0 || text[0] == '#':
		case indent == 0:
			inEntries, inOther = string(text) == "entries:", false
		case indent == 2 && text[0] != '-':
			inOther = inEntries && bytes.HasSuffix(text, []byte(":")) && string(bytes.Trim(text, `"': `)) != chart
		case inOther:
			line = []byte("\n") // Errors keep their line.
		}
		kept = append(kept, line...)
	}
	return kept
}

var errorLine = regexp.MustCompile(`line (\d+):`)

func parseEntries(address *url.URL, data []byte, chart string) (entries []indexEntry, err error) {
	const maxMillions = 4 // More would take the parser gigabytes.
	if yamltext.EstimateNodes(string(data)) > maxMillions*1_000_000 {
		return nil, fault.Invalidf("%s has more keys and values than the limit of %d million a file", address, maxMillions)
	}
	// Other charts' entries are left undecoded, so a faulty one does no harm.
	var index struct {
		Entries map[string]yaml.Node `yaml:"entries"`
	}
	err = yaml.Unmarshal(data, &index)
	if line := errorLine.FindStringSubmatch(fmt.Sprint(err)); line != nil && bytes.Contains(data, []byte("\nentries:")) {
		return nil, fault.Invalidf("%s:%s: the index is not valid YAML", address, line[1])
	}
	if err != nil || index.Entries == nil {
		return nil, fault.Invalidf("%s is not a chart repository's index, perhaps a web page: use the address that helm repo add takes", address)
	}
	if node, ok := index.Entries[chart]; ok && node.Decode(&entries) != nil {
		return nil, fault.Invalidf("%s:%d: the entries of chart %s are malformed", address, node.Line, chart)
	}
	return entries, nil
}

func (c *chartIndex) pick(wanted string) (indexEntry, error) {
	versions := make([]string, len(c.entries))
	for i, entry := range c.entries {
		versions[i] = entry.Version
	}
	version, err := pickVersion(versions, wanted)
	if err != nil {
		return indexEntry{}, err
	}
	entry := c.entries[slices.IndexFunc(c.entries, func(e indexEntry) bool { return e.Version == version })]
	if len(entry.URLs) == 0 {
		return indexEntry{}, fault.Invalidf("version %s has no URL", fault.Summary(version))
	}
	return entry, nil
}

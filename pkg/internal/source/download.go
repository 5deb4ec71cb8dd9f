package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// parseWebURL accepts an http:// or https:// address.
func parseWebURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, invalidf("a URL has to be a valid http:// or https:// one")
	}
	return u, nil
}

// A reply is what a web server answered.
type reply struct {
	header http.Header
	// location is where redirects ended, less any signature.
	location  string
	unchanged bool
	body      []byte
}

// fetchURL gets a file or an archive. Its errors have to go through redact.
func fetchURL(ctx context.Context, client *http.Client, address *url.URL, conditions http.Header) (reply, error) {
	name := describe(address.String())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return reply{}, invalidf("%s: %w", name, withoutURL(err))
	}
	if conditions != nil {
		request.Header = conditions.Clone()
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, fmt.Errorf("fetching %s: %w", name, withoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	got := reply{header: response.Header, location: describe(response.Request.URL.String())}
	switch {
	case response.StatusCode == http.StatusNotModified && len(conditions) > 0:
		got.unchanged = true
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("fetching %s: %w", name, statusError(response.Request.URL.Host, response.StatusCode))
	default:
		got.body, err = readFileOrArchive(name, response.Body, response.ContentLength)
	}
	return got, err
}

// readFileOrArchive reads up to the limit for what r turns out to hold. A size
// that is known beforehand spares it reading what it would refuse.
func readFileOrArchive(name string, r io.Reader, size int64) ([]byte, error) {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	limit, what := int64(manifest.MaxFileSize), "a file"
	if isArchive(start) {
		limit, what = maxDownload, "an archive"
	}
	var data []byte
	if size <= limit {
		if data, err = io.ReadAll(io.LimitReader(buffered, limit+1)); err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	if max(size, int64(len(data))) > limit {
		return nil, invalidf("%s is larger than the limit of %d MiB %s", name, limit>>20, what)
	}
	return data, nil
}

// filesIn returns the manifests beneath path in an archive, or else data itself.
// It renders a chart with charts, unless that is nil.
func filesIn(ctx context.Context, name string, data []byte, path string, charts *Charts, total *budget) ([]manifest.File, error) {
	if !isArchive(data) {
		return []manifest.File{{Name: name, Data: data}}, total.spend(name, int64(len(data)))
	}
	unpacked, err := readArchive(ctx, name, data)
	if err != nil {
		return nil, err
	}
	if packed, ok := chartIn(unpacked); ok && path == "" && charts != nil {
		path = packed.path
	}
	files, err := (&tree{fsys: unpacked, path: path, charts: charts}).read(ctx, total)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i := range files {
		files[i].Name = name + "//" + files[i].Name
	}
	return files, nil
}

package web

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

// ParseURL accepts an http:// or https:// address.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fault.Invalidf("a URL has to be a valid http:// or https:// one")
	}
	return u, nil
}

// A Reply is what a web server answered.
type Reply struct {
	// Conditions are the headers that ask for it again only if it has changed.
	Conditions http.Header
	// location is where redirects ended, less any signature.
	location  string
	Unchanged bool
	Body      []byte
}

// Get gets a file or an archive. Its errors have to go through fault.Redact.
func Get(ctx context.Context, client *http.Client, address *url.URL, conditions http.Header) (Reply, error) {
	name := fault.Describe(address.String())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return Reply{}, fault.Invalidf("%s: %w", name, fault.WithoutURL(err))
	}
	if conditions != nil {
		request.Header = conditions.Clone()
	}
	// With this header set, net/http leaves the decoding to readBody. Only text gains by compression.
	request.Header.Set("Accept-Encoding", "identity")
	if path.Ext(address.Path) == ".yaml" {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, fmt.Errorf("fetching %s: %w", name, fault.WithoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	got := Reply{Conditions: conditionsFor(response.Header), location: fault.Describe(response.Request.URL.String())}
	switch {
	case response.StatusCode == http.StatusNotModified && len(conditions) > 0:
		got.Unchanged = true
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("fetching %s: %w", name, StatusError(response.Request.URL.Host, response.StatusCode))
	default:
		got.Body, err = readBody(name, response)
	}
	return got, err
}

// readBody undoes a Content-Encoding, unless that only describes the file: Apache and
// object stores send it with a .tgz, whose digest is that of the compressed bytes.
func readBody(name string, response *http.Response) ([]byte, error) {
	sent, err := fetch.ReadBlob(name, response.Body, response.ContentLength)
	if err != nil || !strings.HasSuffix(strings.ToLower(response.Header.Get("Content-Encoding")), "gzip") {
		return sent, err
	}
	inflater, err := gzip.NewReader(bytes.NewReader(sent))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	decoded := bufio.NewReader(inflater)
	if start, _ := decoded.Peek(512); tree.IsTar(start) && path.Ext(name) != ".tar" {
		return sent, nil
	}
	return fetch.ReadBlob(name, decoded, -1)
}

func conditionsFor(header http.Header) http.Header {
	if tag := header.Get("ETag"); tag != "" {
		return http.Header{"If-None-Match": {tag}}
	}
	// Dates are in seconds, so a file this young can change and keep its date.
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if now, _ := http.ParseTime(header.Get("Date")); err == nil && now.Sub(modified) > time.Second {
		return http.Header{"If-Modified-Since": {header.Get("Last-Modified")}}
	}
	return nil
}

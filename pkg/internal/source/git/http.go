package git

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

type httpRemote struct{ session transport.UploadPackSession }

func newHTTPRemote(ctx context.Context, address *url.URL, access web.Access) (httpRemote, error) {
	endpoint, err := transport.NewEndpoint(strings.TrimRight(address.String(), "/"))
	if err != nil {
		return httpRemote{}, fault.Invalid(err)
	}
	client := web.NewClient(ctx, address, access)
	client.Transport = listingLimit{client.Transport}
	session, err := githttp.NewClient(client).NewUploadPackSession(endpoint, nil)
	return httpRemote{session}, err
}

func (r httpRemote) list(ctx context.Context) (*packp.AdvRefs, error) {
	refs, err := r.session.AdvertisedReferencesContext(ctx)
	if errors.Is(err, pktline.ErrInvalidPktLen) {
		return nil, errors.New("the answer is not Git's, perhaps a web page: check that this is the address to clone")
	}
	return refs, err
}

func (r httpRemote) fetch(ctx context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error) {
	response, err := r.session.UploadPack(ctx, request)
	if wrapper := new(plumbing.UnexpectedError); errors.As(err, &wrapper) {
		return nil, wrapper.Err
	}
	return response, err
}

// listingLimit bounds the listing of refs, which is the protocol's only GET.
type listingLimit struct{ base http.RoundTripper }

func (l listingLimit) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.base.RoundTrip(request)
	if err == nil && request.Method == http.MethodGet {
		response.Body = struct {
			io.Reader
			io.Closer
		}{limitListing(response.Body), response.Body}
	}
	return response, err
}

const maxListing = 64 << 20

func limitListing(r io.Reader) io.Reader {
	return tree.Capped(r, "the list of refs", maxListing)
}

package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

type gitSource struct {
	spec v1alpha1.GitSource
	env  Env
	// login is what the URL held, on the command line.
	login *url.Userinfo
}

// A gitRemote is one conversation with a server: a listing, then at most one
// fetch. go-git's Clone and Fetch can bound neither in size, hence this layer.
type gitRemote interface {
	list(ctx context.Context) (*packp.AdvRefs, error)
	fetch(ctx context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error)
}

func (g gitSource) poll(ctx context.Context) (offer, error) {
	address, err := parseGitURL(g.spec.URL)
	if err != nil {
		return offer{}, err
	}
	remote, secrets, err := g.remote(ctx, address)
	if err != nil {
		return offer{}, err
	}
	explain := func(ctx context.Context, err error) error {
		if !IsInvalid(err) && ctx.Err() != nil {
			err = context.Cause(ctx) // rather than the broken read that it caused
		}
		return fmt.Errorf("%s: %w", g.spec.URL, redact(withoutURL(err), secrets))
	}

	listCtx, cancel := withTimeout(ctx, answerTimeout)
	defer cancel()
	refs, err := remote.list(listCtx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) || err == nil && refs.IsEmpty() {
		err = invalidf("the repository has no commits")
	}
	if err != nil {
		return offer{}, explain(listCtx, err)
	}
	target, err := findTarget(refs, g.spec.Ref)
	if err != nil {
		return offer{}, explain(listCtx, err)
	}
	return offer{
		// The wants count too: a commit that is missing from the history is
		// worth another search once a ref has moved.
		version: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, target.commit, target.wants))),
		download: func() (snapshot, error) {
			snap, err := g.download(ctx, remote, refs.Capabilities, target)
			if err != nil {
				return snapshot{}, explain(ctx, err)
			}
			return snap, nil
		},
	}, nil
}

// remote also returns the strings that must be kept out of errors.
func (g gitSource) remote(ctx context.Context, address *url.URL) (gitRemote, []string, error) {
	if g.env.commandLine {
		return g.userRemote(ctx, address)
	}
	if address.Scheme == "ssh" {
		if g.spec.SecretRef == nil {
			return nil, nil, invalidf("SSH needs a secretRef, to a Secret with the keys identity and known_hosts")
		}
		remote, err := fromSecret(ctx, g.env, g.spec.SecretRef.Name, func(data map[string][]byte) (gitRemote, error) {
			return newSSHRemote(ctx, address, data)
		})
		return remote, nil, err
	}
	access, err := g.env.httpAccess(ctx, address, g.spec.SecretRef)
	if err != nil {
		return nil, nil, err
	}
	remote, err := newHTTPRemote(ctx, address, access)
	return remote, access.secrets, err
}

func (g gitSource) download(ctx context.Context, remote gitRemote, offered *capability.List, target gitTarget) (snapshot, error) {
	request, err := target.request(offered)
	if err != nil {
		return snapshot{}, err
	}
	stream, err := remote.fetch(ctx, request)
	if err != nil {
		return snapshot{}, fmt.Errorf("fetching commit %s: %w", target.commit, withoutURL(err))
	}
	defer func() { _ = stream.Close() }()
	pack, err := readPack(ctx, demultiplex(request.Capabilities, stream))
	if err != nil {
		return snapshot{}, fmt.Errorf("fetching commit %s: %w", target.commit, err)
	}
	commit, err := readCommit(pack, target.commit)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return snapshot{}, invalidf("commit %s is on no branch or tag", target.commit)
	}
	if err != nil {
		return snapshot{}, invalidf("reading commit %s: %w", target.commit, err)
	}
	return snapshot{
		tree:        &tree{fsys: newGitFS(pack, commit.TreeHash), path: g.spec.Path},
		origin:      commit.Hash.String(),
		changeCause: commit.Message,
		final:       plumbing.IsHash(g.spec.Ref),
	}, nil
}

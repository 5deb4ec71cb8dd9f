// Package git fetches one commit of a repository into memory, over HTTP or SSH.
package git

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
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/keyring"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

// Source is a ref of a repository.
type Source struct {
	Spec v1alpha1.GitSource
	Env  fetch.Env
	// Login is what the URL held, on the command line.
	Login *url.Userinfo
}

// A gitRemote is one conversation with a server: a listing, then at most one
// fetch. go-git's Clone and Fetch can bound neither in size, hence this layer.
type gitRemote interface {
	list(ctx context.Context) (*packp.AdvRefs, error)
	fetch(ctx context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error)
}

// Poll implements fetch.Source.
func (g Source) Poll(ctx context.Context) (fetch.Offer, error) { return g.poll(ctx, nil) }

// PollSigned implements fetch.Signed.
func (g Source) PollSigned(ctx context.Context, keys fetch.Keys) (fetch.Offer, error) {
	signers, err := keyring.Parse(keys)
	if err != nil {
		return fetch.Offer{}, err
	}
	return g.poll(ctx, signers)
}

// poll verifies nothing if signers is nil.
func (g Source) poll(ctx context.Context, signers *keyring.Ring) (fetch.Offer, error) {
	address, err := parseURL(g.Spec.URL)
	if err != nil {
		return fetch.Offer{}, err
	}
	remote, secrets, err := g.remote(ctx, address)
	if err != nil {
		return fetch.Offer{}, err
	}
	explain := func(ctx context.Context, err error) error {
		if !fault.IsInvalid(err) && ctx.Err() != nil {
			err = context.Cause(ctx) // rather than the broken read that it caused
		}
		return fmt.Errorf("%s: %w", g.Spec.URL, fault.Redact(fault.WithoutURL(err), secrets))
	}

	listCtx, cancel := fetch.WithTimeout(ctx, fetch.AnswerTimeout)
	defer cancel()
	refs, err := remote.list(listCtx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) || err == nil && refs.IsEmpty() {
		err = fault.Invalidf("the repository has no commits")
	}
	if err != nil {
		return fetch.Offer{}, explain(listCtx, err)
	}
	target, err := findTarget(refs, g.Spec.Ref)
	if err != nil {
		return fetch.Offer{}, explain(listCtx, err)
	}
	return fetch.Offer{
		// The wants count too: a commit that is missing from the history is
		// worth another search once a ref has moved.
		Version: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, target.commit, target.wants))),
		Download: func() (fetch.Download, error) {
			got, err := g.download(ctx, remote, refs.Capabilities, target, signers)
			if err != nil {
				return fetch.Download{}, explain(ctx, err)
			}
			return got, nil
		},
	}, nil
}

// remote also returns the strings that must be kept out of errors.
func (g Source) remote(ctx context.Context, address *url.URL) (gitRemote, []string, error) {
	if g.Env.CommandLine {
		return g.userRemote(ctx, address)
	}
	if address.Scheme == "ssh" {
		if g.Spec.SecretRef == nil {
			return nil, nil, fault.Invalidf("SSH needs a secretRef, to a Secret with the keys identity and known_hosts")
		}
		remote, err := fetch.FromSecret(ctx, g.Env, g.Spec.SecretRef.Name, address, func(secret fetch.Secret) (gitRemote, error) {
			return newSSHRemote(ctx, address, secret.Data)
		})
		return remote, nil, err
	}
	access, err := web.SecretAccess(ctx, g.Env, address, g.Spec.SecretRef)
	if err != nil {
		return nil, nil, err
	}
	remote, err := newHTTPRemote(ctx, address, access)
	return remote, access.Secrets, err
}

func (g Source) download(ctx context.Context, remote gitRemote, offered *capability.List, target gitTarget, signers *keyring.Ring) (fetch.Download, error) {
	request, err := target.request(offered)
	if err != nil {
		return fetch.Download{}, err
	}
	stream, err := remote.fetch(ctx, request)
	if err != nil {
		return fetch.Download{}, fmt.Errorf("fetching commit %s: %w", target.commit, fault.WithoutURL(err))
	}
	defer func() { _ = stream.Close() }()
	pack, err := readPack(ctx, demultiplex(request.Capabilities, stream))
	if err != nil {
		return fetch.Download{}, fmt.Errorf("fetching commit %s: %w", target.commit, err)
	}
	commit, err := readCommit(pack, target.commit)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return fetch.Download{}, fault.Invalidf("commit %s is on no branch or tag", target.commit)
	}
	if err != nil {
		return fetch.Download{}, fault.Invalidf("reading commit %s: %w", target.commit, err)
	}
	if signers != nil {
		if err := target.verify(signers, pack, commit); err != nil {
			return fetch.Download{}, err
		}
	}
	return fetch.Download{
		Tree:        &tree.Tree{FS: newCommitFS(pack, commit.TreeHash), Path: g.Spec.Path},
		Origin:      commit.Hash.String(),
		ChangeCause: commit.Message,
		Final:       plumbing.IsHash(g.Spec.Ref),
	}, nil
}

package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/crypto/ssh"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
)

// An sshRemote runs git-upload-pack on a server. go-git's SSH transport is not
// used because it obeys ~/.ssh/config, and its handshake ignores the context.
type sshRemote struct {
	address, path string
	config        ssh.ClientConfig
	// closeWithPoll arranges for a connection to end when the poll does.
	closeWithPoll func(net.Conn)

	stdin          io.WriteCloser
	stdout, stderr io.Reader
}

func newSSHRemote(ctx context.Context, address *url.URL, secret map[string][]byte) (*sshRemote, error) {
	signer, err := parseIdentity(secret)
	if err != nil {
		return nil, err
	}
	return sshRemoteFor(ctx, address, secret["known_hosts"], signer)
}

func sshRemoteFor(ctx context.Context, address *url.URL, knownHosts []byte, signers ...ssh.Signer) (*sshRemote, error) {
	r := &sshRemote{
		address:       net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22")),
		path:          address.Path,
		config:        ssh.ClientConfig{User: cmp.Or(address.User.Username(), "git"), Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)}},
		closeWithPoll: func(conn net.Conn) { context.AfterFunc(ctx, func() { _ = conn.Close() }) },
	}
	return r, trustKnownHosts(&r.config, knownHosts, r.address)
}

func parseIdentity(secret map[string][]byte) (ssh.Signer, error) {
	if len(secret["identity"]) == 0 {
		return nil, fault.Invalidf("SSH needs the key identity, holding a private key")
	}
	signer, err := ssh.ParsePrivateKey(secret["identity"])
	if errors.As(err, new(*ssh.PassphraseMissingError)) {
		passphrase := fetch.SecretText(secret["password"])
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(secret["identity"], []byte(passphrase)); err != nil {
			return nil, fault.Invalidf("identity is encrypted, and the key password does not hold its passphrase")
		}
	}
	if err != nil {
		return nil, fault.Invalidf("identity is not a private key in PEM or OpenSSH form")
	}
	return signer, nil
}

func (r *sshRemote) list(ctx context.Context) (*packp.AdvRefs, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.address)
	if err != nil {
		return nil, err
	}
	r.closeWithPoll(conn)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := r.start(conn); err != nil {
		return nil, err
	}

	refs := packp.NewAdvRefs()
	switch err := refs.Decode(limitListing(r.stdout)); {
	case errors.Is(err, packp.ErrEmptyAdvRefs):
		return nil, transport.ErrEmptyRemoteRepository
	case errors.Is(err, packp.ErrEmptyInput):
		said, _ := io.ReadAll(io.LimitReader(r.stderr, 1024))
		return nil, fmt.Errorf("the server refused to list the repository: %s", fault.Summary(string(said)))
	default:
		return refs, err
	}
}

func (r *sshRemote) start(conn net.Conn) error {
	secured, channels, requests, err := ssh.NewClientConn(conn, r.address, &r.config)
	if err != nil {
		return err
	}
	session, err := ssh.NewClient(secured, channels, requests).NewSession()
	if err != nil {
		return err
	}
	if r.stdin, err = session.StdinPipe(); err != nil {
		return err
	}
	if r.stdout, err = session.StdoutPipe(); err != nil {
		return err
	}
	if r.stderr, err = session.StderrPipe(); err != nil {
		return err
	}
	return session.Start("git-upload-pack '" + strings.ReplaceAll(r.path, "'", `'\''`) + "'")
}

// fetch leaves cancellation to the connection, which ends with the poll.
func (r *sshRemote) fetch(_ context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error) {
	// Unread messages would use up the window that they share with the pack.
	go func() { _, _ = io.Copy(io.Discard, r.stderr) }()
	if err := request.UploadRequest.Encode(r.stdin); err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(r.stdin).EncodeString("done\n"); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(r.stdout))
}

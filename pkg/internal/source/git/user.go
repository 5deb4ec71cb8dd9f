package git

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/web"
)

// userRemote reaches a repository as the person at the command line.
func (g Source) userRemote(ctx context.Context, address *url.URL) (gitRemote, []string, error) {
	if address.Scheme == "http" && g.Login != nil {
		return nil, nil, fault.Invalidf("credentials are never sent to a Git server over plain HTTP: use https://")
	}
	if address.Scheme != "ssh" {
		access := web.AccessOf(g.Login)
		remote, err := newHTTPRemote(ctx, address, access)
		return remote, access.Secrets, err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, nil, err
	}
	folder := filepath.Join(home, ".ssh")
	knownHosts, err := os.ReadFile(filepath.Join(folder, "known_hosts"))
	if err != nil {
		return nil, nil, fmt.Errorf("SSH needs the server's key: %w", err)
	}
	signers := userSigners(ctx, folder)
	if len(signers) == 0 {
		return nil, nil, fmt.Errorf("SSH needs a key: add one to ssh-agent, or keep one without a passphrase in %s", folder)
	}
	remote, err := sshRemoteFor(ctx, address, knownHosts, signers...)
	return remote, nil, err
}

// userSigners passes over an agent or a key that cannot be used, as ssh does.
func userSigners(ctx context.Context, folder string) []ssh.Signer {
	var signers []ssh.Signer
	if socket := os.Getenv("SSH_AUTH_SOCK"); socket != "" {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			signers, _ = agent.NewClient(conn).Signers()
		}
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		key, _ := os.ReadFile(filepath.Join(folder, name))
		if signer, err := ssh.ParsePrivateKey(key); err == nil {
			signers = append(signers, signer)
		}
	}
	return signers
}

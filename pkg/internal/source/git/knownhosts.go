package git

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// hostPatterns matches a line's hosts, unless they are hashed.
var hostPatterns = regexp.MustCompile(`(?m)^[ \t]*(@\S+[ \t]+)?[^|\s]\S*`)

// trustKnownHosts has config accept only the keys that a known_hosts file has for
// the host. Lines that make no sense are passed over, as ssh does.
func trustKnownHosts(config *ssh.ClientConfig, data []byte, hostPort string) error {
	if text, err := yamltext.Decode(data); err == nil {
		data = []byte(text)
	}
	// ssh ignores the case of names. The library does not, and reads only files.
	hostPort = strings.ToLower(hostPort)
	file, release, err := scratchFile()
	if err != nil {
		return fmt.Errorf("reading known_hosts: %w", err)
	}
	defer release()
	if _, err := file.Write(hostPatterns.ReplaceAllFunc(data, bytes.ToLower)); err != nil {
		return fmt.Errorf("reading known_hosts: %w", err)
	}
	known, err := knownhosts.NewDB(file.Name())
	if errors.As(err, new(*fs.PathError)) {
		return fmt.Errorf("reading known_hosts: %w", err)
	}
	if err != nil || len(known.HostKeys(hostPort)) == 0 {
		return fault.Invalidf("known_hosts has no key for %s: add the output of ssh-keyscan", knownhosts.Normalize(hostPort))
	}
	usesSHA1 := func(algorithm string) bool { return algorithm == ssh.KeyAlgoRSA || algorithm == ssh.CertAlgoRSAv01 }
	config.HostKeyAlgorithms = slices.DeleteFunc(known.HostKeyAlgorithms(hostPort), usesSHA1)
	config.HostKeyCallback = func(_ string, remote net.Addr, key ssh.PublicKey) error {
		// The library would also take an authority's own key for the host's.
		_, certified := key.(*ssh.Certificate)
		listed := slices.ContainsFunc(known.HostKeys(hostPort), func(k knownhosts.PublicKey) bool {
			return !k.Cert && bytes.Equal(k.Marshal(), key.Marshal())
		})
		if !certified && !listed || known.HostKeyCallback()(hostPort, remote, key) != nil {
			return fmt.Errorf("known_hosts does not trust the server's key %s", ssh.FingerprintSHA256(key))
		}
		return nil
	}
	return nil
}

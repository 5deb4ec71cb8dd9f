package git

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// hostKeys is what a known_hosts file says about one host. The knownhosts package
// reads only from disk, and the hub has none that it can write to.
type hostKeys struct{ trusted, authorities, revoked []ssh.PublicKey }

func parseKnownHosts(data []byte, hostPort string) (hostKeys, error) {
	host := knownhosts.Normalize(strings.ToLower(hostPort))
	var keys hostKeys
	for {
		marker, patterns, key, _, rest, err := ssh.ParseKnownHosts(data)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return keys, fault.Invalidf("known_hosts has a malformed line: fill it with the output of ssh-keyscan")
		}
		data = rest
		switch {
		case marker == "revoked":
			keys.revoked = append(keys.revoked, key)
		case !matchesHost(patterns, host):
		case marker == "cert-authority":
			keys.authorities = append(keys.authorities, key)
		case marker == "":
			keys.trusted = append(keys.trusted, key)
		}
	}
	if len(keys.trusted)+len(keys.authorities) == 0 {
		return keys, fault.Invalidf("known_hosts has no key for %s: add the output of ssh-keyscan", host)
	}
	return keys, nil
}

func matchesHost(patterns []string, host string) bool {
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesPattern(pattern, host) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func matchesPattern(pattern, host string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		encodedSalt, sum, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return err == nil && sum == base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	// Only * and ? are wildcards; brackets surround a host that has a port.
	glob := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.ToLower(pattern))
	matched, err := path.Match(glob, host)
	return err == nil && matched
}

// algorithms makes a server that has several keys present one that is known.
func (k hostKeys) algorithms() []string {
	var names []string
	if len(k.authorities) > 0 {
		names = slices.DeleteFunc(ssh.SupportedAlgorithms().HostKeys, func(name string) bool {
			return !strings.Contains(name, "-cert-")
		})
	}
	for _, key := range k.trusted {
		if key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			names = append(names, key.Type())
		}
	}
	return names
}

func (k hostKeys) verify(hostPort string, remote net.Addr, presented ssh.PublicKey) error {
	checker := ssh.CertChecker{
		IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return containsKey(k.authorities, authority) },
		IsRevoked: func(cert *ssh.Certificate) bool {
			return containsKey(k.revoked, cert.Key) || containsKey(k.revoked, cert.SignatureKey)
		},
		HostKeyFallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if containsKey(k.revoked, key) || !containsKey(k.trusted, key) {
				return fmt.Errorf("known_hosts does not trust the server's key %s", ssh.FingerprintSHA256(key))
			}
			return nil
		},
	}
	return checker.CheckHostKey(hostPort, remote, presented)
}

func containsKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) })
}

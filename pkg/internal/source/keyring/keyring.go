// Package keyring reads OpenPGP and SSH public keys, and checks signatures with them.
package keyring

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// A Ring is the keys of one Secret.
type Ring struct {
	PGP    openpgp.EntityList
	ssh    []sshKey
	secret string
}

// Parse reads every file of a Secret. Its errors quote nothing of them, as a set can name any Secret.
func Parse(keys fetch.Keys) (*Ring, error) {
	ring := &Ring{secret: keys.Secret}
	for _, file := range keys.Files {
		if err := ring.add(file.Data); err != nil {
			return nil, fault.Invalidf("in Secret %s: %s: %w", keys.Secret, file.Name, err)
		}
	}
	if len(ring.PGP)+len(ring.ssh) == 0 {
		return nil, fault.Invalidf("there is no OpenPGP or SSH public key in Secret %s", keys.Secret)
	}
	return ring, nil
}

var (
	errNoKey = errors.New("it is not a public key: use the output of gpg --export --armor, or an SSH key's .pub file")

	pgpBlock    = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----`)
	cosignBlock = regexp.MustCompile(`(?s)-----BEGIN PUBLIC KEY-----.*?-----END PUBLIC KEY-----`)
	privateKey  = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)
)

func (r *Ring) add(data []byte) error {
	const publicKeyPacketTags = "\x98\x99\x9a\xc6"
	if len(data) > 0 && strings.IndexByte(publicKeyPacketTags, data[0]) >= 0 {
		return r.addPGP(openpgp.ReadKeyRing(bytes.NewReader(data)))
	}
	text, err := yamltext.Decode(data)
	if err != nil {
		return errNoKey
	}
	text = strings.ReplaceAll(text, "\u00a0", " ") // as copied from a web page
	if privateKey.MatchString(text) {
		return errors.New("it is a private key: keep only the public one here")
	}
	blocks := pgpBlock.FindAllStringSubmatch(text, -1)
	if len(blocks) != strings.Count(text, "-----BEGIN PGP") {
		return errors.New("an OpenPGP block is cut short, or is not a public key")
	}
	for _, block := range blocks {
		if err := r.addPGP(openpgp.ReadArmoredKeyRing(strings.NewReader(rearmor(block[1])))); err != nil {
			return err
		}
	}
	// One Secret may serve sources of several kinds.
	text = cosignBlock.ReplaceAllStringFunc(text, func(block string) string { return strings.Repeat("\n", strings.Count(block, "\n")) })
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		switch key, err := parseSSHKey(line); {
		case err == nil:
			r.ssh = append(r.ssh, key)
		case errors.Is(err, errNoKey) && len(blocks) > 0: // A project's KEYS file has prose between its blocks.
		default:
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

// rearmor undoes what pasting does to a block: indentation, and blank lines added or lost.
func rearmor(body string) string {
	var encoded []string
	for line := range strings.Lines(body) {
		if isHeader := strings.Contains(line, ":"); !isHeader {
			encoded = append(encoded, strings.Fields(line)...)
		}
	}
	return "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n" + strings.Join(encoded, "\n") + "\n-----END PGP PUBLIC KEY BLOCK-----\n"
}

func (r *Ring) addPGP(keys openpgp.EntityList, err error) error {
	if err != nil || len(keys) == 0 {
		return errors.New("an OpenPGP block is damaged, or is a revocation without its key: export the key again with gpg --export --armor")
	}
	r.PGP = append(r.PGP, keys...)
	return nil
}

// Verify checks an armored signature as Git makes them. Its error continues a sentence
// about what was signed, and is not invalid if waiting will help.
func (r *Ring) Verify(payload []byte, signature string) error {
	switch {
	case signature == "":
		return fault.Invalidf("is not signed")
	case strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE-----"):
		return r.verifyPGP(payload, signature)
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		return r.verifySSH(payload, signature)
	}
	return fault.Invalidf("has a signature that is neither OpenPGP nor SSH")
}

var errMalformed = fault.Invalidf("has a malformed signature")

func (r *Ring) errStranger(key string) error {
	return fault.Invalidf("is signed by %s, which is not a signing key in Secret %s", key, r.secret)
}

func errMismatch(key string) error {
	return fault.Invalidf("does not match its signature by %s", key)
}

func errExpired(key string) error { return fault.Invalidf("is signed by %s, which has expired", key) }

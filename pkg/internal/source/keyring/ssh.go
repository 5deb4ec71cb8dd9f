package keyring

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// gitNamespace keeps a signature that was made for another purpose from counting.
const gitNamespace = "git"

// An sshKey is a line of a .pub file, or of ssh-keygen's allowed signers.
type sshKey struct {
	ssh.PublicKey
	notForGit               bool
	validAfter, validBefore time.Time
}

func parseSSHKey(line string) (sshKey, error) {
	public, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	first := strings.Fields(line)[0]
	if hasPrincipals := (err != nil || len(options) > 0) && !strings.Contains(first, "=") && first != "cert-authority"; hasPrincipals {
		public, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line[len(first):]))
	}
	if err != nil {
		return sshKey{}, errNoKey
	}
	key := sshKey{PublicKey: public}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch value = strings.Trim(value, `"`); strings.ToLower(name) {
		case "namespaces":
			key.notForGit = !admitsGit(value)
		case "valid-after":
			key.validAfter, err = parseSSHTime(value)
		case "valid-before":
			key.validBefore, err = parseSSHTime(value)
		default:
			err = errors.New("an SSH key may have only the options namespaces, valid-after and valid-before")
		}
		if err != nil {
			return sshKey{}, err
		}
	}
	return key, nil
}

func admitsGit(patterns string) (admitted bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matched, _ := path.Match(pattern, gitNamespace); matched && negated {
			return false
		} else if matched {
			admitted = true
		}
	}
	return admitted
}

// parseSSHTime reads every time as UTC, so that the hub's zone has no say.
func parseSSHTime(value string) (time.Time, error) {
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if t, err := time.Parse(layout, strings.TrimSuffix(value, "Z")); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("valid-after and valid-before take YYYYMMDD[HHMM[SS]]")
}

func (r *Ring) verifySSH(payload []byte, armored string) error {
	signature, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return errMalformed
	}
	signer := "SSH key " + ssh.FingerprintSHA256(signature.PublicKey)
	now, refusal := time.Now(), r.errStranger(signer)
	for _, key := range r.ssh {
		switch err := sshsig.Verify(bytes.NewReader(payload), signature, key.PublicKey, signature.HashAlgorithm, gitNamespace); {
		case key.notForGit, errors.Is(err, sshsig.ErrPublicKeyMismatch):
		case errors.Is(err, sshsig.ErrNamespaceMismatch):
			return fault.Invalidf("has a signature by %s that was not made for Git", signer)
		case err != nil:
			return errMismatch(signer)
		case !key.validBefore.IsZero() && now.After(key.validBefore):
			refusal = errExpired(signer)
		case now.Before(key.validAfter):
			refusal = fmt.Errorf("is signed by %s, which is not valid before %s", signer, key.validAfter.Format(time.RFC3339))
		default:
			return nil
		}
	}
	return refusal
}

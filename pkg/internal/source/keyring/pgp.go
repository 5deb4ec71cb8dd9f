package keyring

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// verifyPGP judges a key as of now, since whoever holds it chooses a signature's date.
func (r *Ring) verifyPGP(payload []byte, armored string) error {
	signature, ok := readPGPSignature(armored)
	if !ok {
		return errMalformed
	}
	// A Secret may hold an older export of a key beside a newer one. A revocation in
	// either counts, and so does a later expiry.
	var results []error
	for _, key := range r.PGP {
		_, err := openpgp.CheckArmoredDetachedSignature(openpgp.EntityList{key}, bytes.NewReader(payload), strings.NewReader(armored), nil)
		if !errors.Is(err, pgperrors.ErrUnknownIssuer) {
			results = append(results, err)
		}
	}
	now := time.Now()
	revoked := slices.ContainsFunc(r.PGP.KeysById(*signature.IssuerKeyId), func(key openpgp.Key) bool {
		return key.Revoked(now) || key.Entity.Revoked(now)
	})
	signer := fmt.Sprintf("OpenPGP key %016X", *signature.IssuerKeyId)
	switch failures := errors.Join(results...); {
	case revoked, errors.Is(failures, pgperrors.ErrKeyRevoked):
		return fault.Invalidf("is signed by %s, which is revoked", signer)
	case len(results) == 0:
		return r.errStranger(signer)
	case slices.Contains(results, nil):
		return nil
	case !errors.Is(failures, pgperrors.ErrKeyExpired) && !errors.Is(failures, pgperrors.ErrSignatureExpired):
		return errMismatch(signer)
	case signature.CreationTime.After(now):
		return fmt.Errorf("has a signature by %s that is dated %s, in the future", signer, signature.CreationTime.UTC().Format(time.RFC3339))
	case errors.Is(failures, pgperrors.ErrKeyExpired):
		return errExpired(signer)
	}
	return fault.Invalidf("has an expired signature by %s", signer)
}

// readPGPSignature takes exactly one signature, as Git does.
func readPGPSignature(armored string) (_ *packet.Signature, ok bool) {
	block, err := armor.Decode(strings.NewReader(armored))
	if err != nil {
		return nil, false
	}
	packets := packet.NewReader(block.Body)
	first, err := packets.Next()
	signature, ok := first.(*packet.Signature)
	if err != nil || !ok || signature.IssuerKeyId == nil {
		return nil, false
	}
	_, err = packets.Next()
	return signature, errors.Is(err, io.EOF)
}

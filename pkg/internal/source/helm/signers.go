package helm

import (
	"context"
	"errors"
	"fmt"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"helm.sh/helm/v4/pkg/provenance"

	"github.com/crdfleet/crdfleet/pkg/internal/source/cosign"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/source/keyring"
	"github.com/crdfleet/crdfleet/pkg/internal/source/oci"
)

// signers are those of whom one has to have signed a chart.
type signers struct {
	secret string
	cosign cosign.Keys
	pgp    openpgp.EntityList
	// noPGP says why there is no key for a provenance file.
	noPGP error
}

// PollSigned implements fetch.Signed.
func (h *Source) PollSigned(ctx context.Context, keys fetch.Keys) (fetch.Offer, error) {
	cosignKeys, err := cosign.ParseKeys(keys)
	if err != nil {
		return fetch.Offer{}, err
	}
	by := &signers{secret: keys.Secret, cosign: cosignKeys}
	switch ring, err := keyring.Parse(keys); {
	case err != nil:
		by.noPGP = err
	case len(ring.PGP) == 0:
		by.noPGP = fault.Invalidf("there is no OpenPGP public key in Secret %s", keys.Secret)
	default:
		by.pgp = ring.PGP
	}
	return h.poll(ctx, by)
}

// checkEither takes a chart in a registry that has a cosign signature or a provenance
// file. It is refused only once each way that there are keys for has refused it.
func (s *signers) checkEither(ctx context.Context, signatures oci.Signatures, checkProvenance func() error) error {
	if s.cosign.Empty() {
		return checkProvenance()
	}
	byCosign := signatures.Verify(ctx, s.cosign)
	if byCosign == nil || s.noPGP != nil {
		return byCosign
	}
	switch byPGP := checkProvenance(); {
	case !fault.IsInvalid(byPGP):
		return byPGP
	case !fault.IsInvalid(byCosign):
		return byCosign
	default:
		return fmt.Errorf("%w, and %w", byCosign, byPGP)
	}
}

// checkProvenance verifies a provenance file, which is nil if there is none. It has to be
// for the file that helm package makes of this very chart and version, whatever an index
// calls it: otherwise anything else that the key has signed could stand in.
func (s *signers) checkProvenance(chart, version string, packed, signed []byte) error {
	name := chart + "-" + version + ".tgz"
	refuse := func(format string, args ...any) error {
		return fault.Invalidf("%s is refused: %s", fault.Summary(name), fmt.Sprintf(format, args...))
	}
	switch {
	case s.noPGP != nil:
		return s.noPGP
	case signed == nil:
		return refuse("it has no provenance file")
	}
	switch err := s.verify(packed, signed, name); {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return refuse("its provenance file was not signed by a key in Secret %s", s.secret)
	case err != nil:
		return refuse("its provenance file does not verify: %s", fault.Summary(err.Error()))
	}
	return nil
}

// verify tries each key alone. Helm would stop at the first that fits, which may be
// an export from before its revocation.
func (s *signers) verify(packed, signed []byte, name string) error {
	result := pgperrors.ErrUnknownIssuer
	for _, key := range s.pgp {
		switch _, err := (&provenance.Signatory{KeyRing: openpgp.EntityList{key}}).Verify(packed, signed, name); {
		case errors.Is(err, pgperrors.ErrKeyRevoked):
			return err
		case result != nil && !errors.Is(err, pgperrors.ErrUnknownIssuer):
			result = err
		}
	}
	return result
}

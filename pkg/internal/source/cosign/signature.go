package cosign

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

const (
	payloadType = "application/vnd.dev.cosign.simplesigning.v1+json"
	// bundleType is followed by a version.
	bundleType = "application/vnd.dev.sigstore.bundle"
	// signPredicate tells what cosign sign has made from what cosign attest has.
	signPredicate = "https://sigstore.dev/cosign/sign/v1"
)

var (
	// ErrUnsigned is also what comes of a layer that makes no claim to be a signature.
	ErrUnsigned = fault.Invalidf("it has no cosign signature")

	errMalformed   = fault.Invalidf("its cosign signature is malformed")
	errOtherDigest = fault.Invalidf("its cosign signature was made for another digest")
)

// MayHoldSignature reports whether a referrer of this artifact type is worth fetching.
// In a registry without the referrers API, cosign lists a bundle by its config's type.
func MayHoldSignature(artifactType string) bool {
	return strings.HasPrefix(artifactType, bundleType) ||
		slices.Contains([]string{"", ocispec.MediaTypeEmptyJSON, "application/vnd.dev.cosign.artifact.sig.v1+json"}, artifactType)
}

// IsSignature reports whether a layer is one for [Keys.Verify]. Large bundles are attestations.
func IsSignature(layer ocispec.Descriptor) bool {
	return layer.Size <= 1<<20 && (layer.MediaType == payloadType || strings.HasPrefix(layer.MediaType, bundleType))
}

// Verify checks that a layer, whose content is data, is a signature of subject by one of the keys.
func (k Keys) Verify(subject digest.Digest, layer ocispec.Descriptor, data []byte) error {
	if layer.MediaType == payloadType {
		return k.verifyPayload(subject, layer.Annotations, data)
	}
	return k.verifyBundle(subject, data)
}

// verifyPayload reads what cosign 2 stores under a .sig tag.
func (k Keys) verifyPayload(subject digest.Digest, annotations map[string]string, data []byte) error {
	var payload struct {
		Critical struct {
			Image struct {
				Digest digest.Digest `json:"docker-manifest-digest"`
			}
		}
	}
	signature, err := base64.StdEncoding.DecodeString(annotations["dev.cosignproject.cosign/signature"])
	switch {
	case err != nil, json.Unmarshal(data, &payload) != nil:
		return errMalformed
	case !k.signed(data, signature):
		return k.errStranger(annotations["dev.sigstore.cosign/certificate"] != "")
	case payload.Critical.Image.Digest != subject:
		return errOtherDigest
	}
	return nil
}

// verifyBundle reads what cosign 3 stores as a referrer: an in-toto statement in a DSSE envelope.
func (k Keys) verifyBundle(subject digest.Digest, data []byte) error {
	type (
		signature struct{ Sig []byte }
		artifact  struct{ Digest map[digest.Algorithm]string }
	)
	var bundle struct {
		VerificationMaterial struct{ Certificate, X509CertificateChain json.RawMessage }
		DSSEEnvelope         struct {
			Payload     []byte
			PayloadType string
			Signatures  []signature
		}
	}
	var statement struct {
		PredicateType string
		Subject       []artifact
	}
	envelope, material := &bundle.DSSEEnvelope, &bundle.VerificationMaterial
	if json.Unmarshal(data, &bundle) != nil || len(envelope.Signatures) != 1 || json.Unmarshal(envelope.Payload, &statement) != nil {
		return errMalformed
	}
	message := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(envelope.PayloadType), envelope.PayloadType, len(envelope.Payload), envelope.Payload)
	switch {
	case envelope.PayloadType != "application/vnd.in-toto+json" || statement.PredicateType != signPredicate:
		return ErrUnsigned
	case !k.signed(message, envelope.Signatures[0].Sig):
		return k.errStranger(material.Certificate != nil || material.X509CertificateChain != nil)
	case !slices.ContainsFunc(statement.Subject, func(a artifact) bool { return a.Digest[subject.Algorithm()] == subject.Encoded() }):
		return errOtherDigest
	}
	return nil
}

func (k Keys) errStranger(keyless bool) error {
	if keyless {
		return fault.Invalidf("its cosign signature is keyless: have Flux verify it, and use a flux source")
	}
	return fault.Invalidf("its cosign signature was not made by a key in Secret %s", k.secret)
}

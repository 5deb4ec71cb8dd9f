// Package cosign checks the signatures that cosign makes with a key. It consults
// no certificate authority and no transparency log.
package cosign

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// Keys are the cosign public keys of one Secret.
type Keys struct {
	secret string
	public []crypto.PublicKey
}

// Unlike encoding/pem, this takes a block that pasting has indented.
var keyBlock = regexp.MustCompile(`(?s)-----BEGIN PUBLIC KEY-----(.*?)(?:-----END PUBLIC KEY-----|$)`)

// ParseKeys finds the PEM public keys in a Secret, which may hold other kinds too.
// Its errors quote nothing of it, as a set can name any Secret.
func ParseKeys(from fetch.Keys) (Keys, error) {
	keys := Keys{secret: from.Secret}
	for _, file := range from.Files {
		text, _ := yamltext.Decode(file.Data) // A binary keyring has no block.
		for _, block := range keyBlock.FindAllStringSubmatch(text, -1) {
			der, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[1]), ""))
			key, err := x509.ParsePKIXPublicKey(der)
			if err != nil {
				return Keys{}, fault.Invalidf("in Secret %s: %s: a public key is damaged: use cosign.pub as cosign wrote it", from.Secret, file.Name)
			}
			keys.public = append(keys.public, key)
		}
	}
	return keys, nil
}

// Empty reports whether the Secret has no cosign key.
func (k Keys) Empty() bool { return len(k.public) == 0 }

// signed reports whether one of the keys made signature. cosign hashes with SHA-256,
// and in a bundle with the hash that suits a larger curve.
func (k Keys) signed(message, signature []byte) bool {
	sum256, sum384, sum512 := sha256.Sum256(message), sha512.Sum384(message), sha512.Sum512(message)
	return slices.ContainsFunc(k.public, func(key crypto.PublicKey) bool {
		switch key := key.(type) {
		case *ecdsa.PublicKey:
			return slices.ContainsFunc([][]byte{sum256[:], sum384[:], sum512[:]}, func(sum []byte) bool { return ecdsa.VerifyASN1(key, sum, signature) })
		case *rsa.PublicKey:
			return rsa.VerifyPKCS1v15(key, crypto.SHA256, sum256[:], signature) == nil
		case ed25519.PublicKey:
			return ed25519.Verify(key, message, signature) ||
				ed25519.VerifyWithOptions(key, sum512[:], signature, &ed25519.Options{Hash: crypto.SHA512}) == nil
		}
		return false
	})
}

package git

import (
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/keyring"
)

// verify returns nil if one of the keys signed the commit, or the annotated tag that the
// ref names. That covers the files too, as the pack is indexed by hashes taken here.
func (t gitTarget) verify(signers *keyring.Ring, pack *packfile.Packfile, commit *object.Commit) error {
	ofCommit := verifyObject(signers, commit.EncodeWithoutSignature, commit.PGPSignature)
	switch {
	case ofCommit == nil:
		return nil
	case t.tag == "":
		return fmt.Errorf("commit %s %w", commit.Hash, ofCommit)
	}
	ofTag := t.verifyTag(signers, pack)
	if ofTag == nil {
		return nil
	}
	err := fmt.Errorf("tag %s %s, and its commit %s %s", t.tag, ofTag.Error(), commit.Hash, ofCommit.Error())
	if fault.IsInvalid(ofTag) && fault.IsInvalid(ofCommit) {
		return fault.Invalid(err)
	}
	return err
}

// verifyTag trusts the server neither for the tag's name nor for its commit: anyone
// who may push could otherwise publish an old signed release under a new name.
func (t gitTarget) verifyTag(signers *keyring.Ring, pack *packfile.Packfile) error {
	var tag object.Tag
	encoded, err := pack.Get(t.wants[0])
	if err == nil {
		err = tag.Decode(encoded)
	}
	switch {
	case err != nil:
		return fault.Invalidf("cannot be read: %w", err)
	case tag.Name != t.tag:
		return fault.Invalidf("was made as tag %q", fault.Summary(tag.Name))
	case tag.Target != t.commit:
		return fault.Invalidf("was made for %s %s", tag.TargetType, tag.Target)
	}
	return verifyObject(signers, tag.EncodeWithoutSignature, tag.PGPSignature)
}

func verifyObject(signers *keyring.Ring, encodeUnsigned func(plumbing.EncodedObject) error, signature string) error {
	var unsigned plumbing.MemoryObject
	if err := encodeUnsigned(&unsigned); err != nil {
		return fault.Invalidf("cannot be read: %w", err)
	}
	r, err := unsigned.Reader()
	if err != nil {
		return err
	}
	payload, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return signers.Verify(payload, signature)
}

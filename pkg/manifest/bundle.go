// Package manifest turns YAML or JSON files, or Go values, into a [Bundle]: a
// set of CustomResourceDefinitions that are defaulted as an API server would
// default them and identified by a digest of their meaning.
//
// It checks only what is needed to plan with a CRD: its names, its scope and
// its versions. Schemas and their CEL rules are left for the API server to judge.
// The rules that convert a CRD's objects reach no server, and are checked here.
package manifest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Bundle is a non-empty set of CRDs with distinct names. It is immutable and
// safe to share between goroutines.
type Bundle struct {
	crds   []*CRD
	digest string
	leftovers

	// whole is set in a variant, to the bundle that it was made from. That one thus
	// stays in memory, to hand out the same variant again.
	whole    *Bundle
	variant  string
	variants variants
}

// leftovers are what a bundle holds beside CRDs and their rules.
type leftovers struct {
	skipped int
	// strays are rules for a CRD that the files lacked.
	strays []*ruleList
	// patches are for some members only, and have not been applied.
	patches []*clusterPatch
	// faulty are the CRDs that could not be read, which matters only if they are selected.
	faulty []faultyCRD
	// warnings are those about no CRD.
	warnings []string
}

// New returns a bundle of copies of crds, normalised and digested as [Parse]
// does. A CRD may be given more than once if the copies mean the same.
func New(crds ...*apiextensionsv1.CustomResourceDefinition) (*Bundle, error) {
	if len(crds) == 0 {
		return nil, errors.New("no CustomResourceDefinition given")
	}
	members := make([]*CRD, len(crds))
	for i, object := range crds {
		position := fmt.Sprintf("CRD %d of %d", i+1, len(crds))
		if object == nil {
			return nil, fmt.Errorf("%s is nil", position)
		}
		crd, err := newCRD(object.DeepCopy(), "", position)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", position, err)
		}
		members[i] = crd
	}
	bundle, err := newBundle(members, leftovers{})
	if err != nil {
		return nil, err
	}
	return bundle.checked()
}

func newBundle(crds []*CRD, rest leftovers) (*Bundle, error) {
	slices.SortStableFunc(crds, func(a, b *CRD) int { return strings.Compare(a.Name(), b.Name()) })
	rest.faulty = slices.Clip(rest.faulty)
	bundle := &Bundle{leftovers: rest}
	var digests []byte
	for _, crd := range crds {
		if first := bundle.Get(crd.Name()); first != nil {
			if first.digest != crd.digest {
				bundle.faulty = append(bundle.faulty, faultyCRD{crd.Name(),
					fmt.Errorf("%s is defined twice, differently, in %s and in %s; keep one of them", crd.Name(), first.position, crd.position)})
			}
			continue
		}
		bundle.crds = append(bundle.crds, crd)
		digests = fmt.Appendln(digests, crd.digest)
	}
	if len(bundle.crds) > MaxCRDs {
		return nil, errTooManyCRDs
	}
	for _, patch := range rest.patches {
		digests = fmt.Appendf(digests, "%q %q %s\n", patch.CRD, patch.members, patch.Patch.Patch.Raw)
	}
	bundle.digest = digestOf(digests)
	return bundle, nil
}

// Digest identifies the bundle's CRDs, their rules and its patches by cluster, as
// "sha256:<hex>". File names, the order of CRDs, comments, encoding and spelled-out
// defaults have no part in it. What [Bundle.For] returns has the same digest.
func (b *Bundle) Digest() string { return b.digest }

// CRDs returns the CRDs sorted by name, in a slice that the caller may change.
func (b *Bundle) CRDs() []*CRD { return slices.Clone(b.crds) }

// Get returns the CRD of that name, or nil if the bundle has none.
func (b *Bundle) Get(name string) *CRD {
	i, found := slices.BinarySearchFunc(b.crds, name, func(c *CRD, name string) int {
		return strings.Compare(c.Name(), name)
	})
	if !found {
		return nil
	}
	return b.crds[i]
}

// Skipped returns how many documents and list items were neither CRDs nor
// Conversions. Empty and comment-only documents do not count.
func (b *Bundle) Skipped() int { return b.skipped }

// CRD is one normalised CustomResourceDefinition of a [Bundle].
type CRD struct {
	object   *apiextensionsv1.CustomResourceDefinition
	rules    *ruleList
	digest   string
	common   string
	file     string
	line     int
	position string
	size     int
	warnings []string
}

// canonicalCRD is what a digest covers. Digests are stored on clusters, so a
// change to its JSON form would make every managed CRD look out of date.
type canonicalCRD struct {
	Name        string                                        `json:"name"`
	Labels      map[string]string                             `json:"labels,omitempty"`
	Annotations map[string]string                             `json:"annotations,omitempty"`
	Spec        *apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
	Rules       []v1alpha1.ConversionRule                     `json:"rules,omitempty"`
}

// newCRD takes ownership of object.
func newCRD(object *apiextensionsv1.CustomResourceDefinition, file, position string) (*CRD, error) {
	if err := validate(object); err != nil {
		return nil, err
	}
	keepIntent(object)
	Normalize(object)
	return (&CRD{object: object, file: file, position: position}).withRules(nil)
}

// withRules returns a copy of c that has those rules, or none, and the digest to match.
func (c *CRD) withRules(rules *ruleList) (*CRD, error) {
	crd := *c
	crd.rules = rules
	canonical, err := json.Marshal(canonicalCRD{c.Name(), c.object.Labels, c.object.Annotations, &c.object.Spec, crd.Rules()})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as JSON: %w", c.Name(), err)
	}
	crd.digest, crd.size = digestOf(canonical), len(canonical)
	crd.common = crd.digest
	return &crd, nil
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Name returns the CRD's name, "<plural>.<group>".
func (c *CRD) Name() string { return c.object.Name }

// Digest identifies the CRD's spec, labels, annotations and rules, as "sha256:<hex>".
func (c *CRD) Digest() string { return c.digest }

// CommonDigest is the digest that the CRD had before [Bundle.For] patched it, and so
// is the same for every member.
func (c *CRD) CommonDigest() string { return c.common }

// File returns the name of the first file that held the CRD. It is empty in a
// bundle made by [New].
func (c *CRD) File() string { return c.file }

// Size returns the length in bytes of the canonical JSON that the digest covers.
func (c *CRD) Size() int { return c.size }

// Object returns the CRD itself. It is shared: deep-copy it before changing it
// or handing it to a client, which writes the server's answer into it.
func (c *CRD) Object() *apiextensionsv1.CustomResourceDefinition { return c.object }

package revision

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// The versions of the stored form: gzip over one JSON document for each CRD, cut into
// parts. Every format that a release has written stays readable.
const (
	formatPlain = "1"
	// formatRules adds the key "rules" to the documents. A hub that does not know of
	// it has to refuse the revision, and can still read those that have no rules.
	formatRules = "2"
	// formatPatches adds a last document, with the patches that have a clusterSelector.
	formatPatches = "3"
)

type storedCRD struct {
	apiextensionsv1.CustomResourceDefinition `json:",inline"`
	Rules                                    []v1alpha1.ConversionRule `json:"rules,omitempty"`
}

type storedPatches struct {
	Patches []v1alpha1.Patch `json:"patches"`
}

func formatOf(bundle *manifest.Bundle) string {
	if bundle.ClusterPatches() != nil {
		return formatPatches
	}
	if slices.ContainsFunc(bundle.CRDs(), func(crd *manifest.CRD) bool { return crd.Rules() != nil }) {
		return formatRules
	}
	return formatPlain
}

func encode(bundle *manifest.Bundle) ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	documents := json.NewEncoder(zip)
	for _, crd := range bundle.CRDs() {
		if err := documents.Encode(&storedCRD{*crd.Object(), crd.Rules()}); err != nil {
			return nil, err
		}
	}
	if patches := bundle.ClusterPatches(); patches != nil {
		if err := documents.Encode(storedPatches{patches}); err != nil {
			return nil, err
		}
	}
	err := zip.Close()
	return packed.Bytes(), err
}

func decode(packed []byte, digest string) (*manifest.Bundle, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	var conversions []v1alpha1.Conversion
	var patches []v1alpha1.Patch
	for documents := json.NewDecoder(io.LimitReader(zip, 2*manifest.MaxSourceSize)); ; {
		var document struct {
			storedCRD
			storedPatches
		}
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if document.Patches != nil {
			patches = document.Patches
			continue
		}
		crd := &document.storedCRD
		crds = append(crds, &crd.CustomResourceDefinition)
		if crd.Rules != nil {
			conversions = append(conversions, v1alpha1.Conversion{CRD: crd.Name, Rules: crd.Rules})
		}
	}
	bundle, err := manifest.New(crds...)
	if err == nil {
		bundle, err = bundle.WithRules(conversions...)
	}
	if err == nil {
		bundle, err = bundle.WithClusterPatches(patches...)
	}
	if err == nil && bundle.Digest() != digest {
		return nil, fmt.Errorf("its content has the digest %s", bundle.Digest())
	}
	return bundle, err
}

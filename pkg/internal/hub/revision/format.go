package revision

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// format is the version of the stored form: gzip over one JSON document for each
// CRD, cut into parts. Every format that a release has written stays readable.
const format = "1"

func encode(bundle *manifest.Bundle) ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	documents := json.NewEncoder(zip)
	for _, crd := range bundle.CRDs() {
		if err := documents.Encode(crd.Object()); err != nil {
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
	for documents := json.NewDecoder(io.LimitReader(zip, 2*manifest.MaxSourceSize)); ; {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := documents.Decode(crd); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		crds = append(crds, crd)
	}
	bundle, err := manifest.New(crds...)
	if err == nil && bundle.Digest() != digest {
		return nil, fmt.Errorf("its content has the digest %s", bundle.Digest())
	}
	return bundle, err
}

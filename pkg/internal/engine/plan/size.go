package plan

import (
	"encoding/json"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// storageLimit is etcd's default bound on a request.
const storageLimit = 3 << 19

// fits reports whether the manifest's size alone shows that etcd takes its final
// CRD, which is cheaper than TooLarge.
func fits(desired *manifest.CRD, crd *apiextensionsv1.CustomResourceDefinition) bool {
	const margin = 128 << 10
	return desired.Size()+2*crd.ObjectMeta.Size()+margin < storageLimit
}

// TooLarge says why etcd would refuse a CRD, or "". A dry run never reaches
// etcd, and so passes CRDs of up to twice the size.
func TooLarge(crd *apiextensionsv1.CustomResourceDefinition) string {
	// JSON takes less than eight times the room of protobuf, which is cheap to measure.
	if crd.Size() < storageLimit/8 {
		return ""
	}
	if size := storedSize(crd); size > storageLimit {
		return fmt.Sprintf("too large to store: %.2f MiB, where etcd takes 1.5 MiB; shorten its descriptions or drop a version", float64(size)/(1<<20))
	}
	return ""
}

// storedSize measures the form that servers store: v1beta1 as JSON, which holds
// a schema only once if all versions share it. A CRD that does not convert is
// left for the dry run to refuse.
func storedSize(crd *apiextensionsv1.CustomResourceDefinition) int {
	var internal apiextensions.CustomResourceDefinition
	var stored apiextensionsv1beta1.CustomResourceDefinition
	if apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, &internal, nil) != nil ||
		apiextensionsv1beta1.Convert_apiextensions_CustomResourceDefinition_To_v1beta1_CustomResourceDefinition(&internal, &stored, nil) != nil {
		return 0
	}
	encoded, _ := json.Marshal(&stored)
	return len(encoded)
}

package plan

import (
	"errors"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// ReadVersion picks a served version to read a CRD's objects through: the storage
// version if it can, since that needs the fewest conversions.
func ReadVersion(crd *apiextensionsv1.CustomResourceDefinition) (string, error) {
	if storage := storageVersion(&crd.Spec); apihelpers.HasServedCRDVersion(crd, storage) {
		return storage, nil
	}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			return version.Name, nil
		}
	}
	return "", errors.New("no version is served")
}

func storageVersion(spec *apiextensionsv1.CustomResourceDefinitionSpec) string {
	for _, version := range spec.Versions {
		if version.Storage {
			return version.Name
		}
	}
	return ""
}

func usesWebhook(spec *apiextensionsv1.CustomResourceDefinitionSpec) bool {
	return spec.Conversion != nil && spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

func findVersion(spec *apiextensionsv1.CustomResourceDefinitionSpec, name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	for i := range spec.Versions {
		if spec.Versions[i].Name == name {
			return &spec.Versions[i]
		}
	}
	return nil
}

package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Definition is the short form of a CRD. Only Group, Kind and Versions are required.
type Definition struct {
	// Group is the API group, such as "example.com".
	Group string
	// Kind is the objects' kind, such as "Backup".
	Kind string
	// Plural defaults to the regular English plural of Kind, in lower case. It is
	// part of the CRD's name, so changing it makes another CRD.
	Plural string
	// Singular defaults to Kind in lower case.
	Singular string
	// ListKind defaults to Kind followed by "List".
	ListKind string
	// ShortNames are abbreviations for kubectl.
	ShortNames []string
	// Scope defaults to Namespaced.
	Scope apiextensionsv1.ResourceScope
	// Versions are all served. Objects are stored in the first.
	Versions []DefinitionVersion
}

// DefinitionVersion is one API version of a [Definition].
type DefinitionVersion struct {
	// Name is the version, such as "v1beta1".
	Name string
	// Deprecated makes the API server warn the version's clients.
	Deprecated bool
	// Status enables the status subresource.
	Status bool
	// Schema describes a whole object. Nil accepts and keeps any field. See
	// [ParseSchema] for one that is written as YAML.
	Schema *apiextensionsv1.JSONSchemaProps
}

// CRD returns the CRD that d describes, ready for [New]. It shares no memory with d.
func (d Definition) CRD() (*apiextensionsv1.CustomResourceDefinition, error) {
	if err := d.validate(); err != nil {
		return nil, err
	}
	plural := cmp.Or(d.Plural, pluralOf(strings.ToLower(d.Kind)))
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: crdAPIVersion, Kind: crdKind},
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + d.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: d.Group,
			Scope: cmp.Or(d.Scope, apiextensionsv1.NamespaceScoped),
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: d.Kind, Plural: plural, Singular: d.Singular, ListKind: d.ListKind, ShortNames: slices.Clone(d.ShortNames),
			},
		},
	}
	for _, version := range d.Versions {
		crd.Spec.Versions = append(crd.Spec.Versions, version.expand())
	}
	crd.Spec.Versions[0].Storage = true
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&crd.Spec)
	return crd, nil
}

func (v DefinitionVersion) expand() apiextensionsv1.CustomResourceDefinitionVersion {
	schema := v.Schema.DeepCopy()
	if schema == nil {
		schema = &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	}
	version := apiextensionsv1.CustomResourceDefinitionVersion{
		Name: v.Name, Served: true, Deprecated: v.Deprecated,
		Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schema},
	}
	if v.Status {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	return version
}

// validate speaks of the definition's own fields, which a server's refusal would not.
func (d Definition) validate() error {
	switch {
	case len(validation.IsDNS1123Subdomain(d.Group)) > 0 || !strings.Contains(d.Group, "."):
		return fmt.Errorf("group must be a lower-case domain name with a dot, such as example.com, not %q", d.Group)
	case !isLabel(strings.ToLower(d.Kind)):
		return fmt.Errorf("kind must be one word, such as Backup, not %q", d.Kind)
	case d.ListKind != "" && (d.ListKind == d.Kind || !isLabel(strings.ToLower(d.ListKind))):
		return fmt.Errorf("listKind must be one word other than the kind, such as %sList, not %q", d.Kind, d.ListKind)
	case d.Plural != "" && !isLabel(d.Plural):
		return notLabel("plural", d.Plural)
	case d.Singular != "" && !isLabel(d.Singular):
		return notLabel("singular", d.Singular)
	case d.Scope != "" && d.Scope != apiextensionsv1.NamespaceScoped && d.Scope != apiextensionsv1.ClusterScoped:
		return fmt.Errorf("scope must be Namespaced or Cluster, not %q", d.Scope)
	case len(d.Versions) == 0:
		return errors.New("versions is empty; give at least one, such as v1")
	}
	for i, name := range d.ShortNames {
		if !isLabel(name) {
			return notLabel(fmt.Sprintf("shortNames[%d]", i), name)
		}
	}
	seen := map[string]bool{}
	for i, version := range d.Versions {
		switch {
		case !isLabel(version.Name):
			return notLabel(fmt.Sprintf("versions[%d].name", i), version.Name)
		case seen[version.Name]:
			return fmt.Errorf("versions lists %s twice", version.Name)
		case version.Schema != nil && version.Schema.Type != "object":
			return fmt.Errorf("versions[%d].schema describes a whole object, so its type must be object, not %q", i, version.Schema.Type)
		}
		seen[version.Name] = true
	}
	return nil
}

func isLabel(name string) bool { return len(validation.IsDNS1035Label(name)) == 0 }

func notLabel(field, value string) error {
	return fmt.Errorf("%s must be up to 63 lower-case letters, digits and inner dashes, beginning with a letter, not %q", field, value)
}

var (
	endsInSibilant   = regexp.MustCompile(`(s|x|z|ch|sh)$`)
	endsInConsonantY = regexp.MustCompile(`[^aeiou]y$`)
)

// pluralOf may never change its answers, since they name CRDs on clusters. That
// rules out an inflection library, which learns new words with each release.
func pluralOf(word string) string {
	switch {
	case endsInSibilant.MatchString(word):
		return word + "es"
	case endsInConsonantY.MatchString(word):
		return strings.TrimSuffix(word, "y") + "ies"
	}
	return word + "s"
}

package compat

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Validate returns a Rejected finding for each place at which an API server would
// refuse to create desired. It needs no cluster, and judges as the Kubernetes
// version that this package was built with: an older server may refuse more.
func Validate(desired *manifest.CRD) []v1alpha1.Finding {
	reject := func(at place, problem string) v1alpha1.Finding {
		return NewFinding(desired, v1alpha1.RuleRejected, v1alpha1.SeverityBlocker, at.version, string(at.path),
			"an API server would refuse "+problem+"; correct the CRD")
	}
	var crd apiextensions.CustomResourceDefinition
	err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(desired.Object().DeepCopy(), &crd, nil)
	if err != nil {
		return []v1alpha1.Finding{reject(place{}, "the CRD: "+clip(err.Error()))}
	}
	// The server fills this in before it validates.
	crd.Status = apiextensions.CustomResourceDefinitionStatus{StoredVersions: []string{newDefinition(desired.Object()).storage}}

	problems := map[place]*sample{}
	for _, err := range faultsOf(&crd) {
		at, keyword := placeInCRD(&crd, err.Field)
		if problems[at] == nil {
			problems[at] = &sample{}
		}
		problems[at].add(clip(keyword + describe(err)))
	}
	var findings []v1alpha1.Finding
	for at, found := range problems {
		where := subject(at.path)
		if at.version != "" {
			where += " in " + at.version
		}
		findings = append(findings, reject(at, where+": "+found.String()))
	}
	return sorted(findings)
}

// faultsOf survives the rules on which cel-go panics, such as [?dyn(self)].
func faultsOf(crd *apiextensions.CustomResourceDefinition) (faults field.ErrorList) {
	defer func() {
		if recover() != nil {
			faults = field.ErrorList{field.Forbidden(field.NewPath("spec"), judge.ErrCompilerFails.Error())}
		}
	}()
	return validation.ValidateCustomResourceDefinition(context.Background(), crd)
}

// describe words an error without its value, unless that is short: it may be a
// whole schema.
func describe(err *field.Error) string {
	words := strings.ToLower(err.Type.String())
	if value, ok := err.BadValue.(string); ok && value != "" && len(value) <= 64 {
		words += fmt.Sprintf(" %q", value)
	}
	if err.Detail != "" {
		words += ": " + err.Detail
	}
	return words
}

var (
	// The server moves a schema that all versions share to spec.validation.
	schemaRoot = regexp.MustCompile(`^spec\.(?:validation|versions\[(\d+)\]\.schema)\.openAPIV3Schema`)
	schemaStep = regexp.MustCompile(`^\.(?:properties\[([^\]]*)\]|items\b|additionalProperties\b)`)
)

// placeInCRD turns the server's path into a schema into the path of the field that
// it describes, and the keyword there. Any other path is one into the CRD itself.
func placeInCRD(crd *apiextensions.CustomResourceDefinition, serverPath string) (at place, keyword string) {
	root := schemaRoot.FindStringSubmatch(serverPath)
	if root == nil {
		return place{path: fieldpath.Path("." + serverPath)}, ""
	}
	at.path = fieldpath.Root
	if i, err := strconv.Atoi(root[1]); err == nil {
		at.version = crd.Spec.Versions[i].Name
	} else if len(crd.Spec.Versions) == 1 {
		at.version = crd.Spec.Versions[0].Name
	}
	rest := serverPath[len(root[0]):]
	for step := schemaStep.FindStringSubmatch(rest); step != nil; step = schemaStep.FindStringSubmatch(rest) {
		if step[1] != "" {
			at.path = at.path.Child(step[1])
		} else {
			at.path = at.path.Each()
		}
		rest = rest[len(step[0]):]
	}
	if rest == "" {
		return at, ""
	}
	return at, strings.TrimPrefix(rest, ".") + ": "
}

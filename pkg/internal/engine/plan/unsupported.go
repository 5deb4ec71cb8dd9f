package plan

import (
	"encoding/json"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// DryRun is what the server made of a write.
type DryRun struct {
	// Stored is the normalized answer.
	Stored      *apiextensionsv1.CustomResourceDefinition
	Unsupported stamp.Unsupported
}

func (r *DryRun) dropsFields() bool { return r != nil && r.Unsupported.Fields != "" }

// Supported returns the desired CRD with its schemas as this server keeps them.
// What the server drops would otherwise look like a change on every update.
func Supported(in Input) (*manifest.CRD, error) {
	if !in.DryRun.dropsFields() {
		return in.Desired, nil
	}
	crd := in.Desired.Object().DeepCopy()
	for i, version := range crd.Spec.Versions {
		if stored := findVersion(&in.DryRun.Stored.Spec, version.Name); stored != nil {
			crd.Spec.Versions[i].Schema = stored.Schema
		}
	}
	bundle, err := manifest.New(crd)
	if err != nil {
		return nil, err
	}
	return bundle.CRDs()[0], nil
}

// Dropped names the fields of sent that the server left out of stored. A server
// says nothing of a field that it knows and has switched off, so its answer is
// the only evidence.
func Dropped(sent, stored *apiextensionsv1.CustomResourceDefinitionSpec) string {
	if sameSpec(*sent, *stored) {
		return ""
	}
	names := sets.New[string]()
	collectDropped(asJSON(sent), asJSON(stored), names)
	return excerpt.List(sets.List(names), 10)
}

func asJSON(spec *apiextensionsv1.CustomResourceDefinitionSpec) (tree any) {
	encoded, _ := json.Marshal(spec)
	_ = json.Unmarshal(encoded, &tree)
	return tree
}

func collectDropped(sent, stored any, names sets.Set[string]) {
	switch sent := sent.(type) {
	case map[string]any:
		kept, _ := stored.(map[string]any)
		for name, value := range sent {
			if keptValue, ok := kept[name]; ok {
				collectDropped(value, keptValue, names)
			} else {
				names.Insert(name)
			}
		}
	case []any:
		kept, _ := stored.([]any)
		for i := range min(len(sent), len(kept)) {
			collectDropped(sent[i], kept[i], names)
		}
	}
}

// UnsupportedFindings reports the fields that a server drops, if there are any.
func UnsupportedFindings(desired *manifest.CRD, u stamp.Unsupported) []v1alpha1.Finding {
	if u.Fields == "" {
		return nil
	}
	it := "it"
	if strings.Contains(u.Fields, ",") {
		it = "them"
	}
	message := fmt.Sprintf("Kubernetes %s drops %s; the CRD is applied without %s until the cluster is upgraded", u.ServerVersion, u.Fields, it)
	return []v1alpha1.Finding{compat.NewFinding(desired, v1alpha1.RuleUnsupportedField, v1alpha1.SeverityWarning, "", "", message)}
}

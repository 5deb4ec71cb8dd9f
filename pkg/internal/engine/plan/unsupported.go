package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

func (r *Rehearsal) dropsFields() bool { return r != nil && r.Unsupported.Fields != "" }

// rehearsalFindings says what the dry run of a write has shown, and what a dry run
// cannot show.
func rehearsalFindings(o Observation, w Write) []v1alpha1.Finding {
	rehearsal := o.Facts.Rehearsals[w.Stage]
	reason := rehearsal.Refusal
	if stored := rehearsal.Stored; stored != nil && w.changesSpec && (w.Stage != Contract || !fits(o.Desired, stored)) {
		reason = TooLarge(stored)
	}
	if reason != "" {
		return []v1alpha1.Finding{blocker(o.Desired, v1alpha1.RuleRejected, reason)}
	}
	return UnsupportedFindings(o.Desired, rehearsal.Unsupported)
}

// supported returns spec with its schemas as this server keeps them.
func supported(spec crdSpec, rehearsal *Rehearsal) crdSpec {
	if !rehearsal.dropsFields() {
		return spec
	}
	tree := asJSON(&spec)
	removeKeywords(tree, strings.Split(rehearsal.Unsupported.Fields, ", "))
	var kept crdSpec
	if encoded, _ := json.Marshal(tree); json.Unmarshal(encoded, &kept) != nil {
		return spec
	}
	return kept
}

// removeKeywords takes keywords out of a spec. The keys under "properties" are an
// object's fields, and stay whatever they are called.
func removeKeywords(tree any, keywords []string) {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			switch properties, _ := value.(map[string]any); {
			case slices.Contains(keywords, key):
				delete(tree, key)
			case key == "properties":
				removeKeywords(slices.Collect(maps.Values(properties)), keywords)
			case key != "default" && key != "enum" && key != "example":
				removeKeywords(value, keywords)
			}
		}
	case []any:
		for _, item := range tree {
			removeKeywords(item, keywords)
		}
	}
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

package adopt

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
)

const crdKind = "CustomResourceDefinition"

// separator starts a document, as Helm sees it.
var separator = regexp.MustCompile(`(?m)^---`)

// errUnreadable has no detail, since a parser's would quote the release's values.
var errUnreadable = errors.New("its manifest is not valid YAML")

// hold is the way in which a revision has a CRD, from the least dangerous to the most.
type hold int

const (
	notHeld hold = iota
	// heldAndKept is a CRD that an uninstall skips.
	heldAndKept
	held
	// heldInHook is a CRD that Helm writes without asking whose it is.
	heldInHook
)

// head is as much of a document as tells what it is.
type head struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string         `json:"name"`
		Annotations map[string]any `json:"annotations"`
	} `json:"metadata"`
	Items []json.RawMessage `json:"items"`
}

// without returns a rendered manifest less the CRDs that drop picks. It is asked about each
// CRD in it. A document that loses nothing stays byte for byte.
func without(manifest string, drop func(crd string, how hold) bool) (string, error) {
	var rest strings.Builder
	start := 0
	for _, next := range append(separator.FindAllStringIndex(manifest, -1), []int{len(manifest)}) {
		document, err := documentWithout(manifest[start:next[0]], drop)
		if err != nil {
			return "", err
		}
		rest.WriteString(document)
		start = next[0]
	}
	return rest.String(), nil
}

func documentWithout(document string, drop func(string, hold) bool) (string, error) {
	if !strings.Contains(document, crdKind) {
		return document, nil
	}
	object, err := yaml.YAMLToJSON([]byte(strings.TrimPrefix(document, "---")))
	if err != nil {
		return "", errUnreadable
	}
	rest, changed := objectWithout(object, nil, drop)
	switch {
	case !changed:
		return document, nil
	case rest == nil:
		return "", nil
	}
	text, err := yaml.JSONToYAML(rest)
	return "---\n" + string(text), err
}

// objectWithout returns what is left of an object, which lies in list unless that is nil.
func objectWithout(object json.RawMessage, list *head, drop func(string, hold) bool) (rest json.RawMessage, changed bool) {
	var h head
	if json.Unmarshal(object, &h) != nil {
		return object, false // Neither a CRD nor a list has another shape.
	}
	if list != nil && h.Kind == "" && h.APIVersion == "" {
		h.Kind, h.APIVersion = strings.TrimSuffix(list.Kind, "List"), list.APIVersion
	}
	if h.Kind == crdKind && strings.HasPrefix(h.APIVersion, "apiextensions.k8s.io/") {
		how := held
		// An uninstall does not look into lists for the policy.
		if list == nil && h.Metadata.Annotations[ownership.KeyHelmPolicy] == ownership.HelmKeep {
			how = heldAndKept
		}
		if drop(h.Metadata.Name, how) {
			return nil, true
		}
		return object, false
	}

	var items []json.RawMessage
	for _, item := range h.Items {
		left, lost := objectWithout(item, &h, drop)
		if changed = changed || lost; left != nil {
			items = append(items, left)
		}
	}
	switch {
	case !changed:
		return object, false
	case len(items) == 0:
		return nil, true
	}
	// All of this has just been decoded, so none of it can fail.
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields)
	fields["items"], _ = json.Marshal(items)
	rest, _ = json.Marshal(fields)
	return rest, true
}

package kustomize

import (
	"errors"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

var endOfDocument = regexp.MustCompile(`(?m)^\.\.\.([ \t]+(#.*)?)?$`)

// prepareInput makes a file with CRDs or rules in it, or with allKinds any manifest, fit for the
// kustomize library, which splits at the bytes of "\n---" and silently drops any further document in a
// piece. It also finds the faults for which the library would name no file.
func prepareInput(name string, data []byte, allKinds bool) ([]byte, error) {
	// What is not text is the library's to refuse, or to put in a ConfigMap.
	text, notText := yamltext.Decode(data)
	matters := strings.Contains(text, "CustomResourceDefinition") || strings.Contains(text, v1alpha1.GroupVersion.String()) ||
		allKinds && strings.Contains(text, "apiVersion") && !strings.Contains(text, "{{")
	if notText != nil || !matters {
		return data, nil
	}
	text = endOfDocument.ReplaceAllString(text, "---")
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	for {
		var document yamlv3.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF), err != nil && !tree.IsManifest(name):
			return []byte(text), nil
		case err != nil:
			return nil, fault.Invalidf("%s: %s", name, fault.OneLine(err))
		}
		if key := repeatedKey(&document); key != nil {
			return nil, fault.Invalidf("%s:%d: the key %q is there twice; remove one, or put --- between two documents", name, key.Line, fault.Summary(key.Value))
		}
	}
}

// repeatedKey returns the first key that its mapping already has, if any.
func repeatedKey(node *yamlv3.Node) *yamlv3.Node {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Kind == yamlv3.ScalarNode {
			if seen[child.Value] {
				return child
			}
			seen[child.Value] = true
		}
		if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}

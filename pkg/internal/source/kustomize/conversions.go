package kustomize

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A conversion is what tells one Conversion document from another.
type conversion struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name string }
	Spec       any
}

func (c conversion) isOurs() bool {
	return c.Kind == v1alpha1.KindConversion && c.APIVersion == v1alpha1.GroupVersion.String()
}

// originals are the Conversions that a build has read, as they were written. The
// build would put its namePrefix on the CRD's name, and lose the lines of the rules.
type originals []original

type original struct {
	conversion
	file string
	line int
	text string
}

// collect notes the Conversions in a file. It returns the file with their mark of
// local configuration defused: that keeps them from kubectl apply -k, not from crdfleet.
func (o *originals) collect(name string, data []byte) []byte {
	if !bytes.Contains(data, []byte(v1alpha1.KindConversion)) || !bytes.Contains(data, []byte(v1alpha1.GroupVersion.String())) {
		return data
	}
	var documents []*yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(data))
	for document := new(yamlv3.Node); decoder.Decode(document) == nil; document = new(yamlv3.Node) {
		documents = append(documents, document)
	}
	lines := strings.SplitAfter(string(data), "\n")
	end := len(lines)
	for _, document := range slices.Backward(documents) {
		start := min(document.Line-1, end)
		var found conversion
		if document.Decode(&found) == nil && found.isOurs() {
			*o = append(*o, original{found, name, document.Line, strings.Join(lines[start:end], "")})
			for i := start; i < end; i++ {
				lines[i] = strings.Replace(lines[i], konfig.IgnoredByKustomizeAnnotation, "crdfleet.io/local-config", 1)
			}
		}
		end = start
	}
	return []byte(strings.Join(lines, ""))
}

// restore returns the original of a built Conversion whose rules no patch has
// changed, and any other file as it is.
func (o originals) restore(built manifest.File) manifest.File {
	var made conversion
	if yamlv3.Unmarshal(built.Data, &made) != nil || !made.isOurs() {
		return built
	}
	rules, _ := json.Marshal(made.Spec)
	longest := 0
	for _, candidate := range o {
		written, err := json.Marshal(candidate.Spec)
		if name := candidate.Metadata.Name; err == nil && bytes.Equal(written, rules) && strings.Contains(made.Metadata.Name, name) && len(name) > longest {
			built, longest = manifest.File{Name: candidate.file, Data: []byte(strings.Repeat("\n", candidate.line-1) + candidate.text)}, len(name)
		}
	}
	return built
}

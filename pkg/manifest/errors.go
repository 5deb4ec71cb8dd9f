package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// lineError is an error at a line of the file being read.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return &lineError{node.Line, fmt.Errorf(format, args...)}
}

func inFile(name string, err error) error {
	if at, ok := errors.AsType[*lineError](err); ok {
		name, err = fmt.Sprintf("%s:%d", name, at.line), at.err
	}
	return &yamltext.FileError{Place: name, Err: excerpt.Escaped(err)}
}

func mismatch(node *yaml.Node, want string) error {
	found := fmt.Sprintf("%.40q", node.Value)
	switch {
	case node.Kind == yaml.MappingNode:
		found = "a mapping"
	case node.Kind == yaml.SequenceNode:
		found = "a list"
	case isNull(node):
		found = "nothing"
	case node.ShortTag() == "!!str":
		found = "the string " + found
	}
	return errorAt(node, "expected %s, found %s", want, found)
}

func duplicateKey(key *yaml.Node, firstLine int) error {
	hint := ""
	if key.Column <= 1 && (key.Value == "apiVersion" || key.Value == "kind" || key.Value == "metadata") {
		hint = "; is the --- between two documents missing?"
	} else if slices.Contains(itemKeys, key.Value) {
		hint = "; is the - before an item missing?"
	}
	return errorAt(key, "duplicate key %q, first at line %d%s", key.Value, firstLine, hint)
}

var (
	errHelmTemplate = errors.New("this is an unrendered Helm template; use the `helm` source for its chart, or render it first")
	errPlaceholder  = errors.New("this document is skipped: it has a ${placeholder}, is not valid YAML, and shows no sign of a CRD")

	templateAction = regexp.MustCompile(`\{\{(-\s|\s*(/\*|\$|\.[A-Z]|(include|template|tpl|toYaml|if|range|with|define|end)\b))`)
	chartAction    = regexp.MustCompile(`\{\{[^}]*(\.(Values|Release|Chart)\b|\b(include|template) +")`)
	htmlPage       = regexp.MustCompile(`(?i)^<(!doctype\s+html|html|head|body|title|h1|!--|\?xml)`)
	httpStatus     = regexp.MustCompile(`^[45]\d\d:? [A-Za-z ]+$`)
	crdText        = regexp.MustCompile(`(?i)apiVersion\W+apiextensions\.k8s|kind\W+CustomResourceDefinition|openAPIV3Schema`)
	conversionText = regexp.MustCompile(`(?is)apiVersion\W+crdfleet\.io.*kind\W+Conversion\b|kind\W+Conversion\b.*apiVersion\W+crdfleet\.io`)
)

// recognizeNonManifest refuses what a failed download leaves in place of a
// manifest. Much of it is valid YAML, and would be skipped without a word.
func recognizeNonManifest(text string) error {
	switch text = strings.TrimSpace(text); {
	case htmlPage.MatchString(text):
		return errors.New("this is an HTML page, not a manifest; check that it was downloaded from the raw file's address")
	case httpStatus.MatchString(text):
		return fmt.Errorf("this is an HTTP error page (%.40q), not a manifest; download it again", text)
	case strings.HasPrefix(text, "version https://git-lfs.github.com/spec/"):
		return errors.New("this is a Git LFS pointer, not the file itself; run git lfs pull, or store the file outside LFS")
	}
	return nil
}

// explain replaces err if the line it names, or one beside it, holds a template
// action, or if the document holds one that only a chart would. An action
// anywhere else may be an example in a description.
func explain(doc document, err error) error {
	at, ok := errors.AsType[*lineError](err)
	if !ok || errors.Is(err, yamltext.ErrTooDeep) || !strings.Contains(doc.text, "{{") {
		return err
	}
	number := doc.line
	for line := range strings.Lines(doc.text) {
		beside := at.line-1 <= number && number <= at.line+1
		leading := strings.HasPrefix(strings.TrimSpace(line), "{{-") || strings.HasPrefix(line, "{{")
		if isContent(line) && ((beside || leading) && templateAction.MatchString(line) || chartAction.MatchString(line)) {
			return &lineError{number, errHelmTemplate}
		}
		number++
	}
	return err
}

// hasTemplateAction finds the templates that are valid YAML because their
// actions are quoted. It looks where charts put them, and not in the schema.
func hasTemplateAction(crd *apiextensionsv1.CustomResourceDefinition) bool {
	values := []string{crd.Name, crd.Spec.Group}
	for _, metadata := range []map[string]string{crd.Labels, withoutBookkeeping(crd.Annotations)} {
		for _, value := range metadata {
			values = append(values, value)
		}
	}
	if config := webhookConfig(crd); config != nil {
		if config.URL != nil {
			values = append(values, *config.URL)
		}
		if config.Service != nil {
			values = append(values, config.Service.Namespace, config.Service.Name)
		}
	}
	return chartAction.MatchString(strings.Join(values, "}"))
}

package helm

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Values may be secret, and a template can encode one past recognition before it
// fails. So where values were given, an error keeps only what cannot be one.
const withheld = "the cause is withheld because it may quote values; helm template shows it"

var (
	templatePlace = regexp.MustCompile(`^(?:(?:execution|parse) error at \(|template: )?([\w./-]+(?::\d+){1,2})`)
	yamlLine      = regexp.MustCompile(`^yaml: line (\d+):`)
)

// valuesText makes a file of values fit for Helm, which splits at the bytes of
// "\n---" and silently drops any further document in a piece.
func valuesText(name string, data []byte) (string, error) {
	text, err := yamltext.Decode(data)
	if err != nil {
		return "", fault.Invalidf("%s:%d: not valid UTF-8; save the file as UTF-8 text", name, 1+strings.Count(text, "\n"))
	}
	return text, nil
}

// faultyLine returns ":N" for the line of a syntax error in text, if one is known.
// Helm counts lines from the start of each document.
func faultyLine(text string) string {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
				return ":" + match[1]
			}
			return ""
		}
	}
}

func (r Release) templateError(c *chart.Chart, err error) error {
	if len(r.Values) == 0 {
		return fault.Invalidf("%s", fault.OneLine(err))
	}
	place := "a template"
	if match := templatePlace.FindStringSubmatch(err.Error()); match != nil {
		place = match[1]
	}
	// The message of required or fail is usually a constant of the chart.
	if _, message, _ := strings.Cut(err.Error(), "): "); message != "" && hasConstant(c, message) {
		return fault.Invalidf("%s: %s", place, fault.Summary(message))
	}
	return fault.Invalidf("%s cannot be rendered; %s", place, withheld)
}

func hasConstant(c *chart.Chart, text string) bool {
	quoted := []byte(`"` + text + `"`)
	return slices.ContainsFunc(c.Templates, func(f *common.File) bool { return bytes.Contains(f.Data, quoted) }) ||
		slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return hasConstant(sub, text) })
}

// checkRendered finds the faults in rendered files before a parse that would
// quote them.
func (r Release) checkRendered(files []manifest.File) error {
	if len(r.Values) == 0 {
		return nil
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f manifest.File) bool { return !isRendered(f) })
	_, err := manifest.ParseDraft(files...)
	// An error that is about no one file quotes nothing, and comes again later.
	if inFile, ok := errors.AsType[*yamltext.FileError](err); ok {
		return fault.Invalidf("%s is not a valid manifest; %s", inFile.Place, withheld)
	}
	return nil
}

// Withhold returns err, which may come of checking the rules, or only its place if it
// could quote what the values put into one of the rendered files.
func (r *Rendering) Withhold(err error) error {
	inFile, ok := errors.AsType[*yamltext.FileError](err)
	if ok && r.hasValues && slices.ContainsFunc(r.Files, func(f manifest.File) bool { return isRendered(f) && strings.HasPrefix(inFile.Place, f.Name) }) {
		return fault.Invalidf("%s is not a valid rule or CRD, or names no CRD; %s", inFile.Place, withheld)
	}
	return err
}

// checkValues holds values to the values.schema.json of a chart and its
// subcharts. A schema that refers to another document is passed over.
func checkValues(c *chart.Chart, values common.Values) error {
	if len(c.Schema) > 0 {
		schema, err := compileValuesSchema(c.Schema)
		if _, external := errors.AsType[*jsonschema.LoadURLError](err); err != nil && !external {
			return fault.Invalidf("the values.schema.json of %s is malformed: %s", c.Name(), fault.Summary(err.Error()))
		}
		if err == nil {
			if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values.AsMap())); ok {
				faults := slices.Compact(slices.Sorted(slices.Values(schemaFaults(failure))))
				return fault.Invalidf("the values do not meet the values.schema.json of %s: %s", c.Name(), excerpt.List(faults, 5))
			}
		}
	}
	for _, sub := range c.Dependencies() {
		if own, ok := values[sub.Name()].(map[string]any); ok {
			if err := checkValues(sub, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func compileValuesSchema(data []byte) (*jsonschema.Schema, error) {
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // which loads nothing
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

// schemaFaults names each key that is wrong and the keyword that says so.
func schemaFaults(failure *jsonschema.ValidationError) []string {
	if len(failure.Causes) == 0 {
		keyword := strings.Join(failure.ErrorKind.KeywordPath(), "/")
		return []string{fault.Summary("." + strings.Join(failure.InstanceLocation, ".") + " (" + keyword + ")")}
	}
	var faults []string
	for _, cause := range failure.Causes {
		faults = append(faults, schemaFaults(cause)...)
	}
	return faults
}

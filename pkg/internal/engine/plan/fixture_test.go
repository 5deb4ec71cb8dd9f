package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

// sketch builds a CRD from words such as "*v2" (stored), "-v1" (not served),
// "v1+" (has a field that the others lack) and "webhook".
func sketch(t *testing.T, words string, options ...harness.CRDOption) *manifest.CRD {
	t.Helper()
	crd := harness.CRD("example.com", "Widget")
	crd.Spec.Versions = nil
	for word := range strings.FieldsSeq(words) {
		if address, ok := strings.CutPrefix(word, "webhook"); ok {
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
				ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: new("https://127.0.0.1" + address)}, ConversionReviewVersions: []string{"v1"},
			}}
			continue
		}
		one := harness.CRD("example.com", "Widget")
		if strings.HasSuffix(word, "+") {
			harness.WithField("colour", "string")(one)
		}
		version := one.Spec.Versions[0]
		version.Name, version.Storage, version.Served = strings.Trim(word, "*-+"), word[0] == '*', word[0] != '-'
		crd.Spec.Versions = append(crd.Spec.Versions, version)
	}
	for _, option := range options {
		option(crd)
	}
	bundle, err := manifest.New(crd)
	if err != nil {
		t.Fatal(err)
	}
	return bundle.CRDs()[0]
}

// outline is the reverse of sketch, with "!" for a version that has a fence.
func outline(spec crdSpec) string {
	var words []string
	for _, v := range spec.Versions {
		word := map[[2]bool]string{{true, true}: "*", {false, false}: "-"}[[2]bool{v.Storage, v.Served}] + v.Name
		if colour, has := v.Schema.OpenAPIV3Schema.Properties["spec"].Properties["colour"]; has {
			word += "+" + strings.Repeat("!", len(colour.XValidations))
		}
		words = append(words, word)
	}
	if config := webhookClient(spec.Conversion); config != nil {
		words = append(words, "webhook"+strings.TrimPrefix(*config.URL, "https://127.0.0.1"))
	}
	return strings.Join(words, " ")
}

// observe returns a first sight of a CRD that has been in use, and has just changed.
func observe(live *manifest.CRD, stored string, desired *manifest.CRD) Observation {
	crd := live.Object().DeepCopy()
	crd.UID, crd.ResourceVersion, crd.Generation = "uid", "1", 5
	crd.Status = apiextensionsv1.CustomResourceDefinitionStatus{
		AcceptedNames: crd.Spec.Names, StoredVersions: strings.Fields(stored),
		Conditions: []apiextensionsv1.CustomResourceDefinitionCondition{{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue}},
	}
	o := Observation{Desired: desired, Live: crd, Timing: Timing{Settling: time.Minute, Source: Timestamps}}
	o.Set.Set, o.Set.Settle = "set", time.Minute
	return o
}

// decide answers what o does not as a member would on which all is well.
func decide(o Observation) Verdict {
	v, question := Next(o)
	for question != nil {
		o = assume(o, question)
		v, question = Next(o)
	}
	return v
}

// advance returns the observation after so many steps.
func advance(o Observation, steps int) Observation {
	for range steps {
		o = foresee(o, decide(o).Step)
	}
	return o
}

// brief names a step in a word or two.
func brief(step Step) string {
	switch step := step.(type) {
	case nil:
		return "nothing"
	case Write:
		return fmt.Sprintf("%s(%s)", step.Stage, outline(step.crd.Spec))
	case Rewrite:
		if step.OnlyNamed {
			return "stragglers"
		}
		return map[Phase]string{Moved: "rewrite", Stored: "finish", Cleared: "finish"}[step.Goal]
	case Update:
		return fmt.Sprintf("%s(%s)", strings.TrimPrefix(fmt.Sprintf("%T", step), "plan."), outline(step.Object().Spec))
	}
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", step), "plan."))
}

func briefs(steps []Step) string {
	var words []string
	for _, step := range steps {
		words = append(words, brief(step))
	}
	return strings.Join(words, ", ")
}

func withDefault(value string) harness.CRDOption {
	return func(crd *definition) {
		for _, v := range crd.Spec.Versions {
			v.Schema.OpenAPIV3Schema.Properties["spec"].Properties["size"] = apiextensionsv1.JSONSchemaProps{Type: "integer", Default: &apiextensionsv1.JSON{Raw: []byte(value)}}
		}
	}
}

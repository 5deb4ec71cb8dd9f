package suggest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/suggest"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

var types = strings.NewReplacer("TEXT", "{type: string}", "INT", "{type: integer}", "MAP", "type: object, properties", "LIST", "type: array, items")

// release has one CRD, whose spec has these properties, and any further documents.
func release(t *testing.T, properties string, documents ...string) *manifest.Bundle {
	t.Helper()
	files := []manifest.File{{Name: "crd.yaml", Data: fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
spec: {group: example.com, names: {kind: Widget, plural: widgets}, scope: Cluster, versions: [{name: v1, served: true, storage: true,
schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}]}}`, types.Replace(properties))}}
	for _, document := range documents {
		files = append(files, manifest.File{Name: "rules.yaml", Data: []byte(document)})
	}
	bundle, err := manifest.Parse(files...)
	if err != nil {
		t.Fatalf("%v in %s", err, documents)
	}
	return bundle
}

func conversionOf(rules string) string {
	if rules == "" {
		return ""
	}
	return "{apiVersion: crdfleet.io/v1alpha1, kind: Conversion, metadata: {name: widgets.example.com}, spec: {rules: [" + rules + "]}}"
}

func TestDraftsLoadAndLeaveNothingMoreToDraft(t *testing.T) {
	const (
		described = `{type: integer, description: The number of pods that serve requests.}`
		tls       = `{MAP: {hostname: TEXT, caCertRefs: {LIST: TEXT}}}`
	)
	for name, tc := range map[string]struct{ before, after, has, want, open string }{
		"by name":        {before: `cohort: TEXT`, after: `cohortName: TEXT, owner: TEXT`, want: `{from: .spec.cohort, to: .spec.cohortName}`},
		"a typo":         {before: `retension: INT`, after: `retention: INT`, want: `{from: .spec.retension, to: .spec.retention}`},
		"by description": {before: `size: ` + described, after: `scale: {MAP: {replicas: ` + described + `, max: INT}}`, want: `{from: .spec.size, to: .spec.scale.replicas}`},
		"by place": {
			before: `a: {MAP: {ttl: INT}}, b: {MAP: {}}`, after: `a: {MAP: {life: {MAP: {ttl: INT}}}}, b: {MAP: {ttl: INT}}`,
			want: `{from: .spec.a.ttl, to: .spec.a.life.ttl}`,
		},
		"a rename inside a move": {
			before: `tls: ` + tls, after: `tlsConfig: ` + strings.Replace(tls, "Cert", "Certificate", 1),
			want: `{from: .spec.tls, to: .spec.tlsConfig}, {from: .spec.tlsConfig.caCertRefs, to: .spec.tlsConfig.caCertificateRefs}`,
		},
		"single to list": {
			before: `ref: {MAP: {name: TEXT, kind: TEXT, namespace: TEXT}}`, after: `refs: {LIST: {MAP: {name: TEXT, kind: TEXT}}}`,
			want: `{from: .spec.ref, to: .spec.refs, value: "[self]"}`, open: "# - from: .spec.refs[*].namespace\n    #   drop: true",
		},
		"into a list in use": {
			before: `file: TEXT, files: {LIST: TEXT}`, after: `files: {LIST: TEXT}`,
			want: `{from: .spec.file, to: .spec.files, value: "[self] + parent[?'files'].orValue([])", overwrite: true}`,
		},
		"list to single": {before: `hosts: {LIST: TEXT}`, after: `host: TEXT`, want: `{from: .spec.hosts, to: .spec.host, when: "size(self) == 1", value: "self[0]"}`, open: "no rule's condition"},
		"within items":   {before: `p: {LIST: {MAP: {name: TEXT}}}`, after: `p: {LIST: {MAP: {id: INT, portName: TEXT}}}, name: TEXT`, want: `{from: ".spec.p[*].name", to: ".spec.p[*].portName"}`},
		"units": {
			before: `timeoutSeconds: INT, delaySeconds: INT`, after: `timeout: TEXT, delayMillis: {type: integer}`,
			want: `{from: .spec.delaySeconds, to: .spec.delayMillis, value: "self * 1000"}, {from: .spec.timeoutSeconds, to: .spec.timeout, value: "string(self) + 's'"}`,
		},
		"items wrapped": {
			before: `checks: {LIST: TEXT}`, after: `checks: {LIST: {required: [name], MAP: {name: TEXT, zone: TEXT}}}`,
			want: `{from: ".spec.checks[*]", when: "type(self) == string", value: "{'name': self}"}`,
		},
		"an enum": {
			before: `mode: {type: string, enum: [fast, Safe, "it's odd"]}`, after: `mode: {type: string, enum: [Fast, Safe, Other]}`,
			want: `{from: .spec.mode, when: "self == 'fast'", value: "'Fast'"}`, open: "It is one of Fast, Safe, Other.",
		},
		"a boolean to an enum": {before: `tls: {type: boolean}`, after: `tls: {type: string, enum: [Required, Never]}`, open: "changes from boolean to string"},
		"nothing alike":        {before: `legacy: TEXT`, after: `provider: TEXT`, open: "# - from: .spec.legacy\n    #   drop: true"},
		"newly required":       {before: `ref: {MAP: {kind: TEXT}}`, after: `ref: {required: [kind], MAP: {kind: TEXT}}`, open: "# - to: .spec.ref.kind"},
		"after the rules that there are": {
			before: `tls: ` + tls + `, legacy: TEXT, mode: {type: string, enum: [Old]}`,
			after:  `other: ` + strings.Replace(tls, "Cert", "Certificate", 1) + `, mode: {type: string, enum: [New]}`,
			has:    `{from: .spec.tls, to: .spec.other}, {from: .spec.legacy, drop: true}, {from: .spec.mode, when: "self == 'Old'", value: "'New'"},`,
			want:   `{from: .spec.other.caCertRefs, to: .spec.other.caCertificateRefs}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			earlier := release(t, tc.before).CRDs()
			drafts := suggest.Draft(earlier, release(t, tc.after, conversionOf(tc.has)))
			var want []v1alpha1.ConversionRule
			if rules := tc.has + tc.want; rules != "" {
				if err := yaml.UnmarshalStrict([]byte("["+rules+"]"), &want); err != nil {
					t.Fatal(err)
				}
			}
			drafted := release(t, tc.after, drafts.YAML)
			if diff := cmp.Diff(want, drafted.CRDs()[0].Rules()); diff != "" || !strings.Contains(drafts.YAML, tc.open) || (drafts.Open == 0) != (tc.open == "") {
				t.Errorf("want %q left open (-want +got):\n%s\n%s", tc.open, diff, drafts.YAML)
			}
			if again := suggest.Draft(earlier, drafted); again.Likely > 0 {
				t.Errorf("drafts more on top of its own:\n%s", again.YAML)
			}
		})
	}
}

func TestFateSaysWhatTheRulesDoAndWhatTheyMiss(t *testing.T) {
	const pair = `{MAP: {a: TEXT, b: TEXT}}`
	trace := suggest.Follow(
		release(t, `moved: `+pair+`, split: `+pair+`, half: `+pair+`, legacy: TEXT, some: TEXT, lost: TEXT, mode: TEXT, tier: TEXT`).CRDs()[0],
		release(t, `there: {MAP: {a: TEXT}}, a: TEXT, b: TEXT, c: TEXT, mode: TEXT, tier: TEXT`, conversionOf(`{from: .spec.moved, to: .spec.there},
			{from: .spec.split.a, to: .spec.a}, {from: .spec.split.b, to: .spec.b}, {from: .spec.half.a, to: .spec.c}, {from: .spec.legacy, drop: true},
			{from: .spec.some, when: "self == ''", drop: true}, {from: .spec.mode, value: "self.lowerAscii()"}, {to: .spec.tier, value: "'a'"}`)).CRDs()[0])
	for path, want := range map[fieldpath.Path]string{
		".spec.moved":  "rule 1 moves it to .spec.there, but not .spec.moved.b",
		".spec.split":  "the rules take care of what it holds",
		".spec.half":   "the rules take care of what it holds, but not .spec.half.b",
		".spec.legacy": "rule 5 drops it and saves its value",
		".spec.some":   "rule 6 drops it and saves its value where its condition holds",
		".spec.mode":   "rule 7 converts its value",
		".spec.tier":   "rule 8 sets it",
		".spec.lost":   "",
		"":             "",
	} {
		if got := trace.Fate(path); got != want {
			t.Errorf("%s: want %q, got %q", path, want, got)
		}
	}
}

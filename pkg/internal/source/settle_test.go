package source

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/registry"
)

// catsWith is a CRD with more under its metadata and its spec.
func catsWith(metadata, spec string) string {
	return `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cats.example.com
  ` + metadata + `
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cat, plural: cats}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  ` + spec + "\n"
}

func webhookWith(caBundle string) string {
	return `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1", caBundle: "` + caBundle + `"}}}`
}

const (
	generatedCA  = `{{ (genCA "widgets" 365).Cert | b64enc }}`
	caBundlePath = "/spec/conversion/webhook/clientConfig/caBundle"
)

// fromChart loads a chart of one template and a plain CRD for dogs, as the command line does.
func fromChart(t *testing.T, release helm.Release, spec Spec, template string) (*Content, error) {
	t.Helper()
	root := t.TempDir()
	chart := chartrepo.Chart("1.0.0", nil)
	chart["templates/crds.yaml"], chart["crds/dogs.yaml"] = []byte(template), crd("Dog")
	writeTree(t, root, chart, nil)
	content, err := (&Charts{Release: release}).LoadPaths(t.Context(), []string{root}, nil)
	if err != nil {
		return nil, err
	}
	return spec.Refine(content)
}

// wantDigestOf holds content to the digest of cats as a plain file, and the dogs.
func wantDigestOf(t *testing.T, content *Content, cats string) {
	t.Helper()
	plain, err := new(Charts).LoadPaths(t.Context(), []string{"-"}, strings.NewReader(string(crd("Dog"))+"\n---\n"+cats))
	must(t, err)
	if got, want := content.Bundle.Digest(), plain.Bundle.Digest(); got != want {
		t.Errorf("got digest %s, want %s, that of:%s", got, want, cats)
	}
}

func patchOfCats(operations string) Spec {
	patch := v1alpha1.Patch{CRD: "cats.example.com"}
	patch.Patch.Raw = []byte(operations)
	return Spec{Patches: []v1alpha1.Patch{patch}}
}

func TestValueThatDiffersBetweenRendersIsLeftOut(t *testing.T) {
	t.Parallel()
	ca := base64.StdEncoding.EncodeToString(registry.New(t, registry.Options{TLS: true}).CA)
	for name, test := range map[string]struct {
		template, want, unstable string
		spec                     Spec
	}{
		"generated CA": {template: catsWith("", webhookWith(generatedCA)), want: catsWith("", webhookWith("")), unstable: caBundlePath},
		"constant CA":  {template: catsWith("", webhookWith(ca)), want: catsWith("", webhookWith(ca))},
		"random annotation": {
			template: catsWith(`annotations: {a: b, example.com/roll: "{{ randAlphaNum 20 }}"}`, ""), want: catsWith("annotations: {a: b}", ""),
			unstable: "/metadata/annotations/example.com~1roll",
		},
		"year of rendering": {template: catsWith(`labels: {at: "{{ now | date "2006" }}"}`, ""), want: catsWith("", ""), unstable: "/metadata/labels/at"},
		"coin toss":         {template: catsWith(`labels: {side: "{{ randInt 0 2 }}"}`, ""), want: catsWith("", ""), unstable: "/metadata/labels/side"},
		"order of a map": {
			template: catsWith(`labels: {all: {{ $m := dict "e" 5 "d" 4 "c" 3 "b" 2 "a" 1 }}{{ keys $m | join "" }}{{ values $m | join "" }} }`, ""),
			want:     catsWith("labels: {all: abcde12345}", ""),
		},
		"random elsewhere": {template: catsWith("", "") + "---\n{kind: Secret, data: {a: {{ randAlpha 20 }} }}", want: catsWith("", "")},
		"removed by a patch": {
			template: catsWith("", webhookWith(generatedCA)), spec: patchOfCats("[{op: remove, path: " + caBundlePath + "}]"), want: catsWith("", webhookWith("")),
		},
		"set by a patch": {
			template: catsWith("", webhookWith(generatedCA)), spec: patchOfCats("[{op: replace, path: " + caBundlePath + ", value: " + ca + "}]"), want: catsWith("", webhookWith(ca)),
		},
		"with the version used elsewhere": {
			template: "# {{ .Capabilities.KubeVersion }}" + catsWith("", webhookWith(generatedCA)), want: catsWith("", webhookWith("")), unstable: caBundlePath,
		},
	} {
		t.Run(name, func(t *testing.T) {
			content, err := fromChart(t, helm.Release{}, test.spec, test.template)
			must(t, err)
			wantDigestOf(t, content, test.want)
			if (content.Note == "") != (test.unstable == "") || !strings.Contains(content.Note, test.unstable) {
				t.Errorf("the note is %q, want one that names %q", content.Note, test.unstable)
			}
		})
	}
}

func TestValueThatDiffersAndCannotBeLeftOutIsRefused(t *testing.T) {
	t.Parallel()
	template := strings.Replace(catsWith("", ""), "{type: object}", `{type: object, description: "s3cret{{ uuidv4 }}"}`, 1)
	const path = "/spec/versions/0/schema/openAPIV3Schema/description"
	_, err := fromChart(t, helm.Release{}, Spec{}, template)
	wantError(t, err, invalid, "cats.example.com differs at "+path+" from one render to the next")

	content, err := fromChart(t, helm.Release{}, patchOfCats("[{op: remove, path: "+path+"}]"), template)
	must(t, err)
	wantDigestOf(t, content, catsWith("", ""))
	content, err = fromChart(t, helm.Release{}, Spec{Source: v1alpha1.Source{Exclude: []string{"cats.*"}}}, template)
	must(t, err)
	wantKinds(t, content, "Dog")
}

func catsIf(condition string) string {
	return "{{ if " + condition + " }}" + catsWith("", "") + "{{ end }}"
}

func TestChartWhoseCRDsDependOnTheClusterIsRefused(t *testing.T) {
	t.Parallel()
	const certManager = `(.Capabilities.APIVersions.Has "cert-manager.io/v1")`
	for template, want := range map[string]string{
		catsIf(`semverCompare ">=1.31-0" .Capabilities.KubeVersion.Version`):                                     "cats.example.com is missing on Kubernetes 1.29",
		catsIf(`semverCompare "<1.31-0" .Capabilities.KubeVersion.GitVersion`):                                   "cats.example.com is added on Kubernetes 1.29",
		catsIf(`ne .Capabilities.KubeVersion.Minor "32"`):                                                        "on Kubernetes 1.32",
		catsIf(`semverCompare "<1.90-0" .Capabilities.KubeVersion.Version`):                                      "on a later Kubernetes",
		catsWith(`labels: {for: "{{ .Capabilities.KubeVersion.Minor }}"}`, ""):                                   "differs at /metadata/labels/for on Kubernetes 1.29",
		catsIf(`.Capabilities.APIVersions.Has "resource.k8s.io/v1"`):                                             "on Kubernetes 1.29",
		"{{ with deepCopy . }}" + catsIf(`.Capabilities.APIVersions.Has (print "istio.io" "/v1")`) + "{{ end }}": "that has istio.io/v1",
		catsIf(certManager): "on a cluster that has cert-manager.io/v1",
		catsIf(`.Capabilities.APIVersions.Has (printf "%s.io/v%d" "cert-manager" 1)`):           "that has cert-manager.io/v1",
		catsIf(`has "cert-manager.io/v1/Issuer" .Capabilities.APIVersions`):                     "that has cert-manager.io/v1/Issuer",
		catsIf(`and ` + certManager + ` (.Capabilities.APIVersions.Has "istio.io/v1")`):         "that has cert-manager.io/v1, istio.io/v1",
		catsWith("", "{{ if lt (atoi .Capabilities.KubeVersion.Minor) 30 }}s3cret: 1{{ end }}"): "no valid CRDs on Kubernetes 1.29",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := fromChart(t, helm.Release{}, Spec{}, template)
			wantError(t, err, invalid, want)
		})
	}
}

func TestChartWhoseCRDsAreTheSameOnAllSupportedClustersKeepsItsDigest(t *testing.T) {
	t.Parallel()
	cats := catsWith("", "")
	for name, template := range map[string]string{
		"old threshold":       catsIf(`semverCompare ">=1.25-0" .Capabilities.KubeVersion.Version`),
		"API of all clusters": catsIf(`.Capabilities.APIVersions.Has "apiextensions.k8s.io/v1"`),
		"kind of all":         catsIf(`.Capabilities.APIVersions.Has "apiextensions.k8s.io/v1/CustomResourceDefinition"`),
		"API of none":         catsIf(`not (.Capabilities.APIVersions.Has "apiextensions.k8s.io/v1beta1")`),
		"its own API":         catsIf(`not (.Capabilities.APIVersions.Has "example.com/v1/Cat")`),
		"another object":      cats + `---{{ "\n" }}{kind: Pod, a: {{ .Capabilities.KubeVersion }}, b: {{ .Capabilities.APIVersions.Has "cert-manager.io/v1" }} }`,
		"a version it fails":  `{{ if semverCompare "<1.31-0" .Capabilities.KubeVersion.Version }}{{ fail "too old" }}{{ end }}` + cats,
	} {
		t.Run(name, func(t *testing.T) {
			content, err := fromChart(t, helm.Release{}, Spec{}, template)
			must(t, err)
			wantDigestOf(t, content, cats)
		})
	}
}

func TestChartIsRenderedForTheClusterThatIsDescribed(t *testing.T) {
	t.Parallel()
	template := catsWith(`labels: {minor: "{{ .Capabilities.KubeVersion.Minor }}", injected: "{{ .Capabilities.APIVersions.Has "cert-manager.io/v1" }}"}`, "")
	_, err := fromChart(t, helm.Release{}, Spec{}, template)
	wantError(t, err, invalid, "helm.kubeVersion (--kube-version)")
	_, err = fromChart(t, helm.Release{KubeVersion: "1.31"}, Spec{}, template)
	wantError(t, err, invalid, "helm.apiVersions: {cert-manager.io/v1: true}")
	_, err = fromChart(t, helm.Release{KubeVersion: "latest"}, Spec{}, template)
	wantError(t, err, invalid, "not a version of Kubernetes")
	for _, has := range []bool{false, true} {
		content, err := fromChart(t, helm.Release{KubeVersion: "1.31", APIVersions: map[string]bool{"cert-manager.io/v1": has}}, Spec{}, template)
		must(t, err)
		wantDigestOf(t, content, catsWith(fmt.Sprintf(`labels: {minor: "31", injected: "%t"}`, has), ""))
	}

	content, err := fromChart(t, helm.Release{}, Spec{Source: v1alpha1.Source{Exclude: []string{"cats.*"}}}, catsIf(`ne .Capabilities.KubeVersion.Minor "32"`))
	must(t, err)
	wantKinds(t, content, "Dog")
}

func TestChartThatRendersCRDsOnlyForSomeClustersSaysWhich(t *testing.T) {
	t.Parallel()
	template := []byte(catsIf(`.Capabilities.APIVersions.Has "cert-manager.io/v1"`))
	fails(t, renderLoader(t, "{}", files{"templates/crds.yaml": template}), invalid, "renders CRDs on a cluster that has cert-manager.io/v1")
}

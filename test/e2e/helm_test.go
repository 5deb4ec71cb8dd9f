package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestTemplatedCRDsAreUpgradedOnTwoMembers(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	one, two := f.join(east), f.join(west)
	repository := chartrepo.New(t, "right")
	repository.Publish("1.0.0", chartrepo.Pack(t, chartrepo.Chart("1.0.0", harness.YAML(f.widget()))))
	login := &corev1.Secret{
		ObjectMeta: forLoopback(t),
		Data:       map[string][]byte{"username": []byte("reader"), "password": []byte("wrong"), "ca.crt": repository.CA},
	}
	f.create(login)
	s := f.followSource(v1alpha1.Source{Interval: everySecond(), Helm: &v1alpha1.HelmSource{
		Repository: repository.URL, Chart: chartrepo.Name, Version: "1.x",
		Values:    &apiextensionsv1.JSON{Raw: []byte(`{"crds":{"enabled":true},"field":"colour"}`)},
		SecretRef: &v1alpha1.LocalReference{Name: login.Name},
	}})
	s.head = "widgets 1.0.0"
	f.eventually(s.notReady(v1alpha1.ReasonSourceUnavailable))

	f.patch(login, `{"stringData":{"password":"right"}}`)
	f.eventually(s.ready(), one.has(f.widget()), two.has(f.widget()))

	template := harness.YAML(f.widget(harness.WithField("{{ .Values.field }}", "string")))
	repository.Publish("1.1.0", chartrepo.Pack(t, chartrepo.Chart("1.1.0", template)))
	s.head = "widgets 1.1.0"
	upgraded := f.widget(withColour)
	f.eventually(one.has(upgraded), two.has(upgraded), s.ready())
}

// followChart makes a set of a repository's newest chart, with its CRDs turned on.
func (f *fleet) followChart(repository *chartrepo.Server) *set {
	trust := &corev1.Secret{
		ObjectMeta: forLoopback(f.t),
		Data:       map[string][]byte{"ca.crt": repository.CA},
	}
	f.create(trust)
	s := f.followSource(v1alpha1.Source{Interval: everySecond(), Helm: &v1alpha1.HelmSource{
		Repository: repository.URL, Chart: chartrepo.Name,
		Values:    &apiextensionsv1.JSON{Raw: []byte(`{"crds":{"enabled":true}}`)},
		SecretRef: &v1alpha1.LocalReference{Name: trust.Name},
	}})
	s.head = "widgets 1.0.0"
	return s
}

func TestGeneratedCAMakesNoRevisionAndIsLeftAsTheMemberHasIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	one, repository := f.join(east), chartrepo.New(t, "")
	publish := func(version string, options ...harness.CRDOption) {
		repository.Publish(version, chartrepo.Pack(t, chartrepo.Chart(version, chartrepo.WithGeneratedCA(harness.YAML(f.widget(options...))))))
	}
	publish("1.0.0")
	s := f.followChart(repository)
	revisions := func(want int) check {
		return s.status(func(status v1alpha1.CRDSetStatus) error {
			ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
			if len(status.History) != want || !strings.Contains(status.Revision.Note, "caBundle of "+f.widget().Name) || !strings.Contains(ready.Message, status.Revision.Note) {
				return fmt.Errorf("want %d revisions and a note on the caBundle, have %+v", want, status)
			}
			return nil
		})
	}
	f.eventually(s.ready())
	f.now(revisions(1))

	working := repository.CA
	must(t, harness.Shared(t, east).Client.Patch(t.Context(), f.widget(),
		merge(fmt.Sprintf(`{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":%q}}}}}`, base64.StdEncoding.EncodeToString(working)))))
	publish("1.0.1")
	s.head = "widgets 1.0.1"
	f.eventually(s.ready())
	f.now(revisions(1))

	publish("1.1.0", withColour)
	s.head = "widgets 1.1.0"
	f.eventually(s.ready())
	f.now(revisions(2), one.live(f.widget().Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
		if got := live.Spec.Conversion.Webhook.ClientConfig.CABundle; !bytes.Equal(got, working) {
			return fmt.Errorf("the CA that works was replaced by %q", got)
		}
		return nil
	}))
}

func TestChartThatPicksItsCRDsByVersionIsRefusedUntilTheSetGivesOne(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	one, repository := f.join(east), chartrepo.New(t, "")
	template := fmt.Appendf(nil, "{{ if semverCompare \"<1.31-0\" .Capabilities.KubeVersion.Version }}\n%s\n{{ else }}\n%s\n{{ end }}",
		harness.YAML(f.widget()), harness.YAML(f.widget(withColour)))
	repository.Publish("1.0.0", chartrepo.Pack(t, chartrepo.Chart("1.0.0", template)))
	s := f.followChart(repository)
	f.eventually(s.sourceFails(v1alpha1.ReasonSourceInvalid, "properties/colour on Kubernetes 1.29; give the members' version as helm.kubeVersion"))

	f.patch(s.object(), `{"spec":{"source":{"helm":{"kubeVersion":"1.30"}}}}`)
	f.eventually(s.ready(), one.has(f.widget()))
}

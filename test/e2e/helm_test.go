package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.Name(t)},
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

package install

import (
	"crypto/tls"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

// serveMonitoringKinds stands in for the Prometheus operator's CRDs.
func (c cluster) serveMonitoringKinds() {
	c.t.Helper()
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		c.CreateCRD(c.t, harness.CRD("monitoring.coreos.com", kind, func(crd *apiextensionsv1.CustomResourceDefinition) {
			crd.Spec.Versions[0].Schema.OpenAPIV3Schema = &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		}))
	}
}

func TestTheChartsMetricsGoOnlyToItsServiceMonitor(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.serveMonitoringKinds()
	c.crdfleet(0, "install", "--image", image, "--set", "metrics.serviceMonitor.enabled=true")
	hub := c.startHub(c.pod("crdfleet-hub"))
	if _, err := harness.Get(hub.MetricsURL + "/metrics"); err == nil {
		t.Fatal("the metrics are served to anyone")
	}

	// The ServiceMonitor names a Secret, which a cluster fills with its account's token.
	monitor := &unstructured.Unstructured{}
	monitor.SetAPIVersion("monitoring.coreos.com/v1")
	monitor.SetKind("ServiceMonitor")
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "crdfleet-hub"}, monitor))
	endpoints, _, err := unstructured.NestedSlice(monitor.Object, "spec", "endpoints")
	must(t, err)
	endpoint := endpoints[0].(map[string]any)
	credentials, _, err := unstructured.NestedStringMap(endpoint, "authorization", "credentials")
	must(t, err)
	secret := &corev1.Secret{}
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: credentials["name"]}, secret))
	if endpoint["scheme"] != "https" || credentials["key"] != corev1.ServiceAccountTokenKey || secret.Type != corev1.SecretTypeServiceAccountToken {
		t.Fatalf("want HTTPS with an account's token, have %v and a Secret of type %s", endpoint, secret.Type)
	}
	account := secret.Annotations[corev1.ServiceAccountNameKey]

	for caller, test := range map[string]struct {
		token string
		want  int
	}{
		"the ServiceMonitor": {c.accessOf(corev1.PodSpec{ServiceAccountName: account}).Config.BearerToken, http.StatusOK},
		"another pod":        {c.NewUser(t).Config.BearerToken, http.StatusForbidden},
		"a stranger":         {"", http.StatusUnauthorized},
	} {
		if status, served := hub.ScrapeTLS(t, &tls.Config{InsecureSkipVerify: true}, test.token); status != test.want || served != (status == http.StatusOK) {
			t.Errorf("%s: status %d, want %d; metrics served: %t", caller, status, test.want, served)
		}
	}

	t.Log("The token's account goes with the ServiceMonitor.")
	c.crdfleet(0, "install", "--image", image)
	c.wantGone(&corev1.ServiceAccount{}, namespace, account)
}

func TestAHubListensOnLoopbackUnlessItsPodSaysOtherwise(t *testing.T) {
	t.Parallel()
	defaults := regexp.MustCompile(`(--\S+-bind-address) .*\(default "(.*)"\)`).FindAllStringSubmatch(run(t, 0, "hub", "--help").Stdout, -1)
	if len(defaults) < 4 {
		t.Errorf("found only these addresses: %q", defaults)
	}
	for _, flag := range defaults {
		if address, err := netip.ParseAddrPort(flag[2]); flag[2] != "0" && (err != nil || !address.Addr().IsLoopback()) {
			t.Errorf("%s is %s by default", flag[1], flag[2])
		}
	}

	plain, err := os.ReadFile(inRepository(t, "deploy/install.yaml"))
	must(t, err)
	for _, rendered := range []string{string(plain), run(t, 0, "install", "--dry-run", "--image", image).Stdout} {
		for flag, name := range map[string]string{"--metrics-bind-address": "metrics", "--health-probe-bind-address": "health"} {
			port := regexp.MustCompile(`containerPort: (\d+)\s+name: ` + name).FindStringSubmatch(rendered)[1]
			if want := "- " + flag + "=:" + port + "\n"; !strings.Contains(rendered, want) {
				t.Errorf("the pod lacks the argument %q", want)
			}
		}
	}
}

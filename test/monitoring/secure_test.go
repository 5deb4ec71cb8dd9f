package monitoring

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestSecureMetrics(t *testing.T) {
	t.Parallel()
	cluster := hubCluster(t, 1)
	allowed := cluster.NewUser(t, rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}).Config.BearerToken

	t.Run("go only to a token that may get them", func(t *testing.T) {
		hub := harness.NewHub(t, cluster.Access, "--metrics-secure")
		selfSigned := &tls.Config{InsecureSkipVerify: true}
		for name, test := range map[string]struct {
			token string
			want  int
		}{
			"an allowed token":       {allowed, http.StatusOK},
			"no token":               {"", http.StatusUnauthorized},
			"a token without rights": {cluster.NewUser(t).Config.BearerToken, http.StatusForbidden},
			"a rejected token":       {"revoked", http.StatusInternalServerError},
		} {
			if status, served := hub.ScrapeTLS(t, selfSigned, test.token); status != test.want || served != (test.want == http.StatusOK) {
				t.Errorf("%s: status %d, want %d; metrics served: %t", name, status, test.want, served)
			}
		}
		if _, err := harness.Get(hub.MetricsURL + "/metrics"); err == nil {
			t.Error("metrics are served without TLS too")
		}
	})

	t.Run("use the certificate that is given", func(t *testing.T) {
		cert, key := harness.Certificate(t, time.Now().Add(time.Hour))
		dir := filepath.Dir(harness.TempFile(t, "tls.crt", cert))
		must(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
		hub := harness.NewHub(t, cluster.Access, "--metrics-secure", "--metrics-cert-dir", dir)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(cert)
		if status, served := hub.ScrapeTLS(t, &tls.Config{RootCAs: roots}, allowed); !served {
			t.Errorf("no metrics; status %d", status)
		}
	})

	t.Run("do not start with a certificate that would go unused", func(t *testing.T) {
		for flag, want := range map[string]string{"--metrics-secure=true": "tls.crt", "--metrics-secure=false": "needs --metrics-secure"} {
			result := harness.Run(t, "hub", "--kubeconfig", cluster.KubeconfigFile, flag, "--metrics-cert-dir", t.TempDir(),
				"--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=0")
			if result.ExitCode == 0 || !strings.Contains(result.Stderr, want) {
				t.Errorf("%s: want a failure that mentions %q, have %v", flag, want, result)
			}
		}
	})
}

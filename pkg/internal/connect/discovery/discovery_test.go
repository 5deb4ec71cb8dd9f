package discovery

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const typeClusterAPI corev1.SecretType = "cluster.x-k8s.io/secret"

func TestArgoCDsNamesBecomeObjectNames(t *testing.T) {
	for name, want := range map[string]string{
		"prod.example.com\n":                   "prod.example.com",
		"Prod EU":                              "prod-eu",
		"gke_shop_eu-west1":                    "gke-shop-eu-west1",
		"arn:aws:eks:eu-west-1:1:cluster/prod": "arn-aws-eks-eu-west-1-1-cluster-prod",
		"-a..b-":                               "a-b",
		"":                                     "secret",
		"本番":                                   "secret",
		strings.Repeat("x", 252) + "-y":        strings.Repeat("x", 252),
	} {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "secret", Labels: map[string]string{labelArgoCD: "cluster"}},
			Data:       map[string][]byte{"name": []byte(name)},
		}
		if claim, ok := ClaimOf(secret, knownTools); !ok || claim.Name != want {
			t.Errorf("%q: got %+v, %t, want %q", name, claim, ok, want)
		}
		if claim, ok := ClaimOf(secret, []Tool{ClusterAPI, MulticlusterRuntime}); ok {
			t.Errorf("%q: got %+v, though Argo CD was not asked for", name, claim)
		}
	}
}

func TestLookalikesClaimNothing(t *testing.T) {
	for _, tc := range []struct {
		name, label, value string
		kind               corev1.SecretType
	}{
		{"repo", labelArgoCD, "repository", corev1.SecretTypeOpaque},
		{"prod-ca", labelClusterAPI, "prod", typeClusterAPI},
		{"prod-user-kubeconfig", labelClusterAPI, "prod", typeClusterAPI},
		{"prod-kubeconfig", labelClusterAPI, "other", corev1.SecretTypeOpaque},
		{"prod", labelMulticlusterRuntime, "false", corev1.SecretTypeOpaque},
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: tc.name, Labels: map[string]string{tc.label: tc.value}}, Type: tc.kind}
		if claim, ok := ClaimOf(secret, knownTools); ok {
			t.Errorf("%+v claims %+v", tc, claim)
		}
	}
}

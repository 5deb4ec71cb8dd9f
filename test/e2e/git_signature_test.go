package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestUnsignedCommitLeavesTheLastGoodRevisionInForce(t *testing.T) {
	t.Parallel()
	ada, bob, clone := gitserver.NewPGPSigner(t), gitserver.NewSSHSigner(t, "ed25519"), gitserver.NewClone(t)
	f := newFleet(t, sharedHub(t))
	m := f.join(east)
	keys := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.Name(t)}, Data: secretData{"ada.asc": ada.Public}}
	f.create(keys)
	verify := &v1alpha1.Verification{SecretRef: v1alpha1.LocalReference{Name: keys.Name}}

	unverifiable := &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: harness.Name(t)}}
	unverifiable.Spec.Source = v1alpha1.Source{ConfigMap: &v1alpha1.LocalReference{Name: "crds"}, Verify: verify}
	if err := f.cluster.Client.Create(t.Context(), unverifiable); err == nil || !strings.Contains(err.Error(), "only a git, oci or helm source can be verified") {
		t.Errorf("a ConfigMap with verify: got %v", err)
	}

	good, next := f.widget(), f.widget(withColour)
	clone.Commit(ada, "crd.yaml", harness.YAML(good))
	s := f.followSource(v1alpha1.Source{Git: &v1alpha1.GitSource{URL: clone.URL}, Verify: verify, Interval: everySecond()})
	f.eventually(m.has(good), m.in(s, v1alpha1.StateSynced))

	unsigned := clone.Commit(nil, "crd.yaml", harness.YAML(next))
	f.eventually(s.sourceFails(v1alpha1.ReasonSourceInvalid, "commit "+unsigned+" is not signed"))
	f.now(m.has(good))

	clone.Commit(bob, "crd.yaml", harness.YAML(next))
	f.eventually(s.sourceFails(v1alpha1.ReasonSourceInvalid, "which is not a signing key in Secret "+keys.Name))
	f.now(m.has(good), m.in(s, v1alpha1.StateSynced))

	keys.Data["bob.pub"] = bob.Public
	must(t, f.cluster.Client.Update(t.Context(), keys))
	f.eventually(m.has(next), m.in(s, v1alpha1.StateSynced))
}

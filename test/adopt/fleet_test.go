package adopt_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestADeadClusterKeepsNoOtherFromBeingAdopted(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	fleet := s.as(map[string]harness.Access{"a-dead": harness.Dead(t), "b-live": s.server.Access})
	result := s.run(1, "adopt", fleet, "--all-contexts", "--timeout=8s")
	wantText(t, result.Stdout, "b-live: "+s.crd.Name+": adopted")
	wantText(t, result.Stderr, "handed over on a-dead")
	s.wantIntact()
}

func TestARunThatIsCutShortAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	// The shields take two writes, each revision one, and the label one.
	for cut := range int32(5) {
		t.Run(fmt.Sprint(cut), func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.install(s.oldChart())
			s.upgrade(s.oldChart())
			var writes atomic.Int32
			proxy := harness.NewProxy(t, s.server.Access)
			proxy.Intercept(harness.Drop(func(r *http.Request) bool { return harness.IsWrite(r) && writes.Add(1) > cut }))
			wantText(t, s.run(1, "adopt", s.as(map[string]harness.Access{"eu": proxy.Access})).Stdout, "not finished")
			wantText(t, s.run(2, "plan").Stdout, "crdfleet adopt")

			wantEqual(t, "the state", "Adopted", s.adopt().State)
			s.helm("rollback", "1")
			s.helm("uninstall")
			s.wantIntact()
		})
	}
}

func TestAnUpgradeThatRacesWithAdoptIsNoticed(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	chart := s.oldChart()
	s.install(chart)
	proxy := harness.NewProxy(t, s.server.Access)
	hold, arrived, release := harness.Hold(harness.On(http.MethodPut, "/secrets/"))
	proxy.Intercept(hold)
	upgraded := make(chan error, 1)
	go func() {
		defer release()
		<-arrived
		_, err := s.tryHelm("upgrade", chart, "--disable-openapi-validation")
		upgraded <- err
	}()
	wantText(t, s.run(1, "adopt", s.as(map[string]harness.Access{"eu": proxy.Access})).Stdout, "not finished")
	must(t, <-upgraded)
	wantEqual(t, "the status that Helm gave revision 1", "superseded", s.stored()[0].Labels["status"])

	s.adopt()
	s.helm("uninstall")
	s.wantIntact()
}

func TestWithoutTheRightToReadHelmsReleasesTheirCRDsAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	user, crd := s.server.NewUser(t, harness.ManageCRDs), s.live()
	wantText(t, s.run(1, "adopt", s.as(map[string]harness.Access{"eu": user.Access})).Stdout, "left alone", "may list Secrets")
	wantEqual(t, "the CRD", crd, s.live())
}

func TestADryRunMeetsTheRefusalToChangeARelease(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	user := s.server.NewUser(t, harness.ManageCRDs, harness.Rule("", "secrets", "list"))
	wantText(t, s.run(1, "adopt", "--dry-run", s.as(map[string]harness.Access{"eu": user.Access})).Stdout, "changing revision 1", "forbidden")
}

func TestACRDOfAnotherSetOrOfAnOwnerThatCannotBeDisarmedIsLeftAlone(t *testing.T) {
	t.Parallel()
	type marks = map[string]string
	for owner, meta := range map[string]metav1.ObjectMeta{
		"set other": {Labels: marks{v1alpha1.LabelSet: "other"}},
		"OLM":       {Labels: marks{"olm.managed": "true"}},
		"Karmada":   {Labels: marks{"karmada.io/managed": "true"}, Annotations: marks{"meta.helm.sh/release-name": "toys"}},
		"k3s":       {Annotations: marks{"objectset.rio.cattle.io/owner-gvk": "k3s.cattle.io/v1, Kind=Addon"}},
	} {
		t.Run(owner, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			owned := s.crd.DeepCopy()
			owned.Labels, owned.Annotations = meta.Labels, meta.Annotations
			s.server.CreateCRD(t, owned)
			before := s.live()
			wantText(t, s.run(1, "adopt").Stdout, "left alone", owner)
			wantEqual(t, "the CRD", before, s.live())
		})
	}
}

func TestAnAbsentCRDIsNotCreatedAndAnUnownedOneIsStillChecked(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	wantEqual(t, "the outcome", adoptedCRD{State: "Absent"}, s.adopt())
	s.server.CreateCRD(t, s.crd.DeepCopy())
	s.server.CreateObject(t, s.crd, "glossy", "{finish: gloss}")
	wantEqual(t, "the outcome", adoptedCRD{State: "Adopted", Changes: []string{"set the label crdfleet.io/set=" + s.name}}, s.adopt())

	s.crd = harness.CRD(s.crd.Spec.Group, "Widget")
	wantText(t, s.run(2, "apply").Stdout, string(v1alpha1.RuleDataLoss))
}

func TestRightsInTheReleasesNamespaceAreEnough(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	user, meta := s.server.NewUser(t, harness.ManageCRDs), metav1.ObjectMeta{Namespace: s.name, Name: "releases"}
	must(t, s.server.Client.Create(t.Context(), &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{harness.Rule("", "secrets", "list", "update")}}))
	must(t, s.server.Client.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user.Name}},
	}))
	harness.Eventually(t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Name, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.name, Verb: "list", Resource: "secrets"},
		}}
		if must(t, s.server.Client.Create(t.Context(), review)); !review.Status.Allowed {
			return errors.New("the role is not in effect yet")
		}
		return nil
	})
	wantText(t, s.run(0, "adopt", s.as(map[string]harness.Access{"eu": user.Access})).Stdout, "revision 1", "may not list Secrets and ConfigMaps in all namespaces")
	s.helm("uninstall")
	s.wantIntact()
}

package adopt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/test/harness"
)

const withoutCRDs = "--set=crds.enabled=false"

func TestHelmKeepsAnAdoptedCRDAndItsSchemaWhateverItDoesNext(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		driver string
		// steps are revisions to roll back to, and upgrades. An uninstall follows.
		steps []string
	}{
		"uninstall":         {"secret", nil},
		"upgrade":           {"configmap", []string{"upgrade"}},
		"rollback":          {"configmap", []string{"1"}},
		"rollback, upgrade": {"secret", []string{"1", "upgrade", "2", "upgrade", "3"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.helmEnv = []string{"HELM_DRIVER=" + tc.driver}
			chart := s.chart(harness.YAML(s.crd))
			s.install(s.oldChart())
			s.upgrade(chart)
			before := s.live()

			wantEqual(t, "the state", "Adopted", s.adopt().State)
			for _, step := range tc.steps {
				if step == "upgrade" {
					s.upgrade(chart, withoutCRDs)
				} else {
					s.helm("rollback", step)
				}
				s.wantIntact()
			}
			s.helm("uninstall")
			s.wantIntact()
			wantEqual(t, "the generation", before.Generation, s.live().Generation)
			s.apply()
		})
	}
}

func TestAConflictOffersAdoptWhoseDryRunShowsWhatItThenDoesOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	conflict := s.run(2, "plan").Stdout
	wantText(t, conflict, "crdfleet adopt -f SOURCE --set "+s.name)
	if strings.Contains(conflict, "Always") {
		t.Errorf("the finding offers a remedy that loses objects:\n%s", conflict)
	}
	secret := &s.stored()[0]
	secret.Annotations = map[string]string{"backup": "daily"}
	must(t, s.server.Client.Update(t.Context(), secret))
	crd, stored := s.live(), s.stored()
	rest := func() string { return s.helm("get values", "--all") + s.helm("history") }
	restBefore := rest()

	wantText(t, s.run(0, "adopt", "--dry-run").Stdout, "would be adopted from Helm release", "revision 1", "--set crds.enabled=false", "Nothing was written")
	foreseen := s.adopt("--dry-run")
	wantEqual(t, "the CRD after a dry run", crd, s.live())
	wantEqual(t, "the release after a dry run", stored, s.stored())

	wantEqual(t, "the real run", foreseen, s.adopt())
	wantEqual(t, "the spec", crd.Spec, s.live().Spec)
	wantEqual(t, "the Secret's labels", secret.Labels, s.stored()[0].Labels)
	wantEqual(t, "the Secret's annotations", secret.Annotations, s.stored()[0].Annotations)
	wantEqual(t, "the values and the history", restBefore, rest())
	wantText(t, s.helm("get manifest"), "# Source: toys/templates/app.yaml", secretValue)

	crd, stored = s.live(), s.stored()
	wantEqual(t, "the second run", adoptedCRD{State: "Unchanged"}, s.adopt())
	wantEqual(t, "the CRD after a second run", crd, s.live())
	wantEqual(t, "the release after a second run", stored, s.stored())

	s.apply()
	wantEqual(t, "a run after the set's own write", adoptedCRD{State: "Unchanged"}, s.adopt())
}

func TestAnUpgradeThatStillHasTheCRDIsRefusedUnlessItsChartKeepsIt(t *testing.T) {
	t.Parallel()
	for _, keeps := range []bool{false, true} {
		t.Run(fmt.Sprint("keeps=", keeps), func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			charted := s.crd.DeepCopy()
			if keeps {
				charted.Annotations = map[string]string{"helm.sh/resource-policy": "keep"}
			}
			chart := s.chart(harness.YAML(charted))
			s.install(chart)
			s.adopt()
			wantEqual(t, "the second run", "Unchanged", s.adopt().State)
			s.apply()

			out, err := s.tryHelm("upgrade", chart, "--disable-openapi-validation")
			if keeps != (err == nil) {
				t.Fatalf("the upgrade ended with %v:\n%s", err, out)
			}
			if !keeps {
				wantText(t, out, "cannot be imported into the current release")
				wantEqual(t, "the number of revisions", 1, len(s.stored()))
			}
			s.helm("uninstall")
			s.wantIntact()
		})
	}
}

func TestACRDThatOnlyAnOlderRevisionHasIsTakenOutOfThat(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	// A handover by hand leaves no mark of Helm's on the CRD.
	crd := s.live()
	crd.Annotations = map[string]string{"helm.sh/resource-policy": "keep"}
	must(t, s.server.Client.Update(t.Context(), crd))
	s.upgrade(s.oldChart(), withoutCRDs)
	s.apply()
	spec := s.live().Spec

	wantText(t, strings.Join(s.adopt().Changes, "\n"), "revision 1")
	s.helm("rollback", "1")
	s.helm("uninstall")
	s.wantIntact()
	wantEqual(t, "the spec", spec, s.live().Spec)
}

func TestCRDsInListsAndHooksAreTakenOutAndTheirNeighboursStay(t *testing.T) {
	t.Parallel()
	for name, metadata := range map[string]string{
		"list": "{}",
		"hook": "{name: crds, annotations: {helm.sh/hook: 'pre-install,pre-rollback'}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			item, err := yaml.YAMLToJSON([]byte(strings.TrimPrefix(string(harness.YAML(s.crd)), "---\n")))
			must(t, err)
			s.install(s.chart(fmt.Appendf(nil,
				"apiVersion: v1\nkind: List\nmetadata: %s\nitems:\n- %s\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: neighbour}}", metadata, item)))
			s.adopt()

			neighbour := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "neighbour"}}
			must(t, s.server.Client.Delete(t.Context(), neighbour))
			s.helm("rollback", "1")
			must(t, s.server.Client.Get(t.Context(), client.ObjectKeyFromObject(neighbour), neighbour))
			s.helm("uninstall")
			s.wantIntact()
		})
	}
}

func TestAReleaseThatFluxStoresInAnotherNamespaceIsFound(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	charted, storage := s.crd.DeepCopy(), s.name+"-storage"
	charted.Labels = map[string]string{"helm.toolkit.fluxcd.io/name": "toys", "helm.toolkit.fluxcd.io/namespace": "flux-system"}
	s.install(s.chart(harness.YAML(charted)))
	must(t, s.server.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: storage}}))
	secret := &s.stored()[0]
	must(t, s.server.Client.Delete(t.Context(), secret))
	secret.ObjectMeta = metav1.ObjectMeta{Namespace: storage, Name: secret.Name, Labels: secret.Labels}
	must(t, s.server.Client.Create(t.Context(), secret))

	wantText(t, s.run(0, "adopt").Stdout, "from Flux HelmRelease flux-system/toys", "revision 1", "run adopt again")
	if manifest := s.helm("get manifest", "--namespace", storage); strings.Contains(manifest, s.crd.Name) {
		t.Errorf("the release still has the CRD:\n%s", manifest)
	}
	s.apply()
}

func TestAReleaseThatHelmIsWorkingOnIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	secrets, key := driver.NewSecrets(coreclient.NewForConfigOrDie(s.server.Config).Secrets(s.name)), s.stored()[0].Name
	release, err := secrets.Get(key)
	must(t, err)
	release.(*helm.Release).Info.Status = common.StatusPendingInstall
	must(t, secrets.Update(key, release))
	crd, stored := s.live(), s.stored()

	wantText(t, s.run(1, "adopt").Stdout, "left alone", "pending-install at revision 1")
	wantEqual(t, "the CRD", crd, s.live())
	wantEqual(t, "the release", stored, s.stored())
}

func TestTheOtherCRDsOfAReleaseAreNamedAndStayInIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	gadget := harness.CRD(s.crd.Spec.Group, "Gadget")
	s.install(s.chart(harness.YAML(s.crd, gadget)))
	wantText(t, s.run(0, "adopt").Stdout, "also has "+gadget.Name)
	wantText(t, s.helm("get manifest"), gadget.Name)
}

func TestAdoptMendsACRDThatWasTakenByForce(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	wantText(t, s.run(0, "apply", "--adoption=always").Stdout, "can still delete it", "crdfleet adopt")
	s.adopt()
	s.upgrade(s.oldChart(), withoutCRDs)
	s.wantIntact()
}

func TestAReleaseOfNothingButCRDsStillWorksOnceItIsEmpty(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	chart := s.oldChart()
	must(t, os.Remove(filepath.Join(chart, "templates", "app.yaml")))
	s.install(chart)
	s.adopt()
	s.helm("rollback", "1")
	s.upgrade(chart, withoutCRDs)
	s.helm("uninstall")
	s.wantIntact()
}

func TestTheSetWarnsOnceHelmHasTakenACRDBackAndAdoptMendsThat(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.install(s.oldChart())
	s.adopt()
	s.upgrade(s.oldChart(), "--take-ownership")
	wantText(t, s.run(0, "apply").Stdout, "can still delete it", "crdfleet adopt")
	wantText(t, strings.Join(s.adopt().Changes, "\n"), "revision 2")
	s.helm("uninstall")
	s.wantIntact()
}

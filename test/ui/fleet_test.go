package ui_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const hubNamespace = "crdfleet-system"

// A fleet is a running hub with the member east, and its page. Each link has a proxy, to break it.
type fleet struct {
	home, member              *harness.Server
	hubLink, userLink, toEast *harness.Proxy
	hub                       *harness.Hub
	user                      *harness.User
	// kubeconfig is the user's, with the contexts admin-hub and east.
	kubeconfig string
	ui         *process
}

// testRunningHub has its parts share one fleet, which the last of them wreck.
func testRunningHub(t *testing.T, p page) {
	f := &fleet{home: hubCluster(t, 0), member: harness.Shared(t, 1)}
	must(t, client.IgnoreAlreadyExists(f.home.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: hubNamespace}})))
	f.user = f.home.NewUser(t, harness.Everything)
	f.hubLink, f.userLink = harness.NewProxy(t, f.home.Access), harness.NewProxy(t, f.user.Access)
	f.toEast = harness.NewProxy(t, f.member.NewUser(t, harness.Everything).Access)
	f.hub = harness.NewHub(t, f.hubLink.Access, "--probe-interval=1s", "--guard-interval=1s", "--migration-settle=100ms")
	f.kubeconfig = harness.TempFile(t, "kubeconfig", harness.Kubeconfig(map[string]harness.Access{"admin-hub": f.userLink.Access, "east": f.member.Access}))
	f.ui = serveFile(t, f.kubeconfig, 0)
	f.join(t, "east", f.toEast.Access)
	p.open(f.ui)

	run := func(name string, test func(*testing.T, page)) {
		t.Run(name, func(t *testing.T) { test(t, page{t: t, ctx: p.ctx}) })
	}
	run("a blocked release is resolved from the first screen, in any order", f.testBlockedRelease)
	run("the edit that is offered for Flux shows the field", f.testFluxEdit)
	run("a deletion and a missing guard are shown and mended", f.testGuard)
	run("a read-only member and a source that never loaded need attention", f.testNeeds)
	run("a frozen API server is noticed", f.testFrozenServer)
	run("a frozen crdfleet ui is noticed", f.testFrozenUI)
	run("a member that died in an outage is never live and Synced", f.testOutage)
	run("a dead hub is told by the page and by status", f.testDeadHub)
	run("refused credentials are told as that", f.testRevoked)
}

func (f *fleet) join(t *testing.T, name string, access harness.Access) {
	t.Helper()
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: hubNamespace, Name: name, Labels: map[string]string{v1alpha1.LabelCluster: "true"}},
		Data:       map[string][]byte{"kubeconfig": access.Kubeconfig()},
	}
	must(t, f.home.Client.Create(t.Context(), secret))
}

// publish creates a set, and returns a function that gives it another release.
func (f *fleet) publish(t *testing.T, set *v1alpha1.CRDSet, crds []byte) (release func([]byte)) {
	t.Helper()
	source := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: hubNamespace, Name: set.Name}, Data: map[string]string{"crds.yaml": string(crds)}}
	set.Spec.Source.Interval = &metav1.Duration{Duration: time.Second}
	must(t, f.home.Client.Create(t.Context(), source))
	must(t, f.home.Client.Create(t.Context(), set))
	return func(crds []byte) {
		source.Data["crds.yaml"] = string(crds)
		must(t, f.home.Client.Update(t.Context(), source))
	}
}

// remove waits until the hub has let go of a set.
func (f *fleet) remove(p page, name string) {
	p.t.Helper()
	must(p.t, f.home.Client.Delete(p.t.Context(), newSet(name)))
	p.lacks(cell("", name))
}

func (p page) commands(prefix string) []string {
	p.t.Helper()
	p.sees(".command code", prefix)
	return slices.DeleteFunc(p.texts(".command code"), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (f *fleet) testBlockedRelease(t *testing.T, p page) {
	group, set := harness.Group(t), newSet("toys")
	before := harness.CRD(group, "Widget", harness.WithField("colour", "string"), harness.WithField("fur", "string"),
		harness.WithField("hat", "string"), harness.WithField("mood", "string"))
	release := f.publish(t, set, harness.YAML(before))
	p.sees(cell("east", "toys"), "Synced")
	p.sees(cell("", "toys")+" .state", "Synced")
	served := p.texts(cell("", "toys") + " code")[0]
	p.sees(cell("east", "toys")+" .origin", served)

	must(t, f.home.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	digest := strings.TrimPrefix(set.Status.Revision.Digest, "sha256:")

	f.member.CreateObject(t, before, "teddy", "{colour: brown, fur: soft, hat: top, mood: calm}")
	for _, name := range []string{"u", "v", "w", "x", "y"} {
		f.member.CreateObject(t, before, name, "{colour: red}")
	}
	release(harness.YAML(harness.CRD(group, "Widget")))
	p.sees(cell("east", "toys"), "Blocked", "DataLoss", digest[:7]+" "+served)
	p.sees("#needs", "toys on east", ".spec.colour")
	p.click(`#needs [data-set="toys"]`)
	p.sees("#panel", "toys on east", "4 blockers", before.Name, "DataLoss", ".spec.colour", "default/teddy", "crdfleet rollback toys --to", "Serves\n"+served+" ("+digest[:12])
	if opened := mustPaste(t, p.command("kubectl edit"), "KUBE_EDITOR=cat"); !strings.Contains(opened, "colour: brown") {
		t.Errorf("want the example object in the editor, got:\n%s", opened)
	}

	if listed := mustPaste(t, p.command("crdfleet affected")); !strings.Contains(listed, "east default/y") {
		t.Errorf("want the object that is not among the examples, got:\n%s", listed)
	}

	waivers := p.commands("crdfleet waive")
	mustPaste(t, waivers[2]+" --reason 'It has to stay.'")
	for _, i := range []int{0, 3, 2, 1} {
		mustPaste(t, waivers[i])
	}
	p.sees(cell("east", "toys"), "Synced")
	p.sees("#details > :first-child", "Synced")
	must(t, f.home.Client.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	if len(set.Spec.Waivers) != 4 || set.Spec.Waivers[0].Reason != "It has to stay." {
		t.Errorf("want four waivers, the first with its reason, got %+v", set.Spec.Waivers)
	}
}

func (f *fleet) testFluxEdit(t *testing.T, p page) {
	read := func(version string) []byte {
		crd, err := os.ReadFile(filepath.Join(harness.Corpus(t, "flux-source-controller/"+version), "source.toolkit.fluxcd.io_helmcharts.yaml"))
		must(t, err)
		return crd
	}
	release := f.publish(t, newSet("flux"), read("v1.0.0"))
	defer f.remove(p, "flux")
	p.sees(cell("east", "flux"), "Synced")
	chart := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(`{apiVersion: source.toolkit.fluxcd.io/v1beta2, kind: HelmChart, metadata: {namespace: default, name: web},
spec: {chart: web, interval: 1m, valuesFile: prod.yaml, sourceRef: {kind: HelmRepository, name: charts}}}`), chart))
	harness.Eventually(t, func() error { return f.member.Client.Create(t.Context(), chart) })

	release(read("v1.6.2"))
	p.sees(cell("east", "flux"), "Blocked")
	p.click(cell("east", "flux"))
	p.sees("#panel", "flux on east", ".spec.valuesFile")
	for _, edit := range p.commands("kubectl edit") {
		if opened := mustPaste(t, edit, "KUBE_EDITOR=cat"); !strings.Contains(opened, "valuesFile: prod.yaml") {
			t.Errorf("%s does not show the field:\n%s", edit, opened)
		}
	}
	mustPaste(t, p.command("crdfleet rollback"))
	p.sees(cell("east", "flux"), "Synced")
	p.sees(cell("", "flux"), "Rollback")
}

func (f *fleet) testGuard(t *testing.T, p page) {
	crd := harness.CRD(harness.Group(t), "Gadget")
	f.publish(t, newSet("games"), harness.YAML(crd))
	defer f.remove(p, "games")
	p.sees(cell("east", "games"), "Synced")
	must(t, f.member.Client.Delete(t.Context(), crd))
	p.sees("#needs", "CRDDeleted", crd.Name, "Unguarded")
	p.click(cell("east", ""))
	mustPaste(t, p.command("crdfleet acknowledge"))
	mustPaste(t, p.command("crdfleet guard"))
	p.sees("#panel dl", "Guarded")
	p.lacks(".alert")
	p.lacks("#needs")
}

func (f *fleet) testNeeds(t *testing.T, p page) {
	rejoin := func(access harness.Access) {
		secret := &corev1.Secret{}
		must(t, f.home.Client.Get(t.Context(), client.ObjectKey{Namespace: hubNamespace, Name: "east"}, secret))
		secret.Data["kubeconfig"] = access.Kubeconfig()
		must(t, f.home.Client.Update(t.Context(), secret))
	}
	rejoin(f.member.NewUser(t, harness.Rule("*", "*", "get", "list", "watch")).Access)
	defer rejoin(f.toEast.Access)
	p.sees("#needs", "Unguarded") // The dry run that tests the guard is refused.
	f.publish(t, newSet("denied"), harness.YAML(harness.CRD(harness.Group(t), "Gizmo")))
	defer f.remove(p, "denied")
	must(t, f.home.Client.Create(t.Context(), newSet("missing")))
	defer f.remove(p, "missing")
	p.sees("#needs", "denied on east", "Forbidden", "SourceUnavailable", "missing")
	p.sees("#attention b", "2")
}

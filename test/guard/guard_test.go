// Package guard_test tries the guard as users meet it: with kubectl, Helm and the built binary.
package guard_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// cluster is a test's corner of a server. Its scripts have the variables SET and CRD.
type cluster struct {
	t      *testing.T
	server *harness.Server
	set    string
	group  string
}

var guarding sync.Mutex

// onGuardedServers runs a test on the newest Kubernetes, and on the oldest that has the guard.
func onGuardedServers(t *testing.T, test func(*cluster)) {
	t.Parallel()
	for _, version := range []string{"", "1.30.3"} {
		t.Run("v"+version, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, harness.SharedVersion(t, version))
			func() {
				guarding.Lock()
				defer guarding.Unlock()
				c.passes("crdfleet guard", ": guarded")
			}()
			test(c)
		})
	}
}

func newCluster(t *testing.T, server *harness.Server) *cluster {
	return &cluster{t: t, server: server, set: harness.Name(t), group: harness.Group(t)}
}

func (c *cluster) widget(options ...harness.CRDOption) *apiextensionsv1.CustomResourceDefinition {
	return harness.CRD(c.group, "Widget", options...)
}

func (c *cluster) file(crd *apiextensionsv1.CustomResourceDefinition) string {
	return harness.TempFile(c.t, "crd.yaml", harness.YAML(crd))
}

func (c *cluster) run(script string, pass bool, says ...string) {
	c.t.Helper()
	result := harness.Shell(c.t, map[string]harness.Access{"member": c.server.Access}, fmt.Sprintf("SET=%s CRD=%s\n%s", c.set, c.widget().Name, script))
	if (result.ExitCode == 0) != pass {
		c.t.Fatalf("%s: want it to pass: %t, got %v", script, pass, result)
	}
	for _, text := range says {
		if !strings.Contains(result.String(), text) {
			c.t.Fatalf("%s: want %q, got %v", script, text, result)
		}
	}
}

func (c *cluster) passes(script string, says ...string) {
	c.t.Helper()
	c.run(script, true, says...)
}

func (c *cluster) refuses(script string) {
	c.t.Helper()
	c.run(script, false, "crdfleet guards", "kubectl annotate crd "+c.widget().Name+" crdfleet.io/unlock=true")
}

func (c *cluster) apply(file string, flags ...string) {
	c.t.Helper()
	c.passes("crdfleet apply --set $SET --migration-settle=1s -f " + file + " " + strings.Join(flags, " "))
}

func (c *cluster) wantStored(part string) {
	c.t.Helper()
	stored := c.server.Etcd(c.t, c.group+"/")
	if len(stored) != 1 || !strings.Contains(fmt.Sprint(stored), part) {
		c.t.Fatalf("want an object with %s, have %v", part, stored)
	}
}

var withColour = harness.WithField("colour", "string")

func TestNobodyDeletesAManagedCRDUntilItIsUnlockedOrReleased(t *testing.T) {
	onGuardedServers(t, func(c *cluster) {
		file := c.file(c.widget(withColour))
		c.apply(file)
		c.server.CreateObject(c.t, c.widget(), "a", "{colour: red}")
		c.refuses("kubectl delete crd $CRD")
		c.refuses("kubectl replace --force -f " + file)
		c.refuses(`kubectl delete --raw "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?labelSelector=crdfleet.io/set=$SET"`)
		c.refuses(`kubectl get crd $CRD -o jsonpath='{"{"}"preconditions":{"{"}"resourceVersion":"{.metadata.resourceVersion}"{"}}"}' |
			kubectl delete --raw /apis/apiextensions.k8s.io/v1/customresourcedefinitions/$CRD -f -`)
		c.wantStored("red")
		c.passes(`kubectl patch crd $CRD --type merge -p '{"spec":{"names":{"categories":["toys"]}}}'`)

		const deletes = "kubectl delete crd $CRD --dry-run=server"
		c.apply(file, "--protect=None")
		c.passes(deletes)
		c.apply(file)
		c.refuses(deletes)
		c.passes("kubectl label crd $CRD crdfleet.io/set-; " + deletes)
		c.apply(file)
		c.refuses("kubectl annotate crd $CRD crdfleet.io/unlock=false; " + deletes)
		c.passes("kubectl annotate crd $CRD --overwrite crdfleet.io/unlock=true; kubectl delete crd $CRD")
	})
}

func TestUnderAllAnOldManifestIsRefusedAndAnInjectorIsNot(t *testing.T) {
	onGuardedServers(t, func(c *cluster) {
		old, chart := c.widget(), c.t.TempDir()
		if err := os.CopyFS(chart, fstest.MapFS{
			"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: toys, version: 1.0.0}")},
			"templates/crd.yaml": {Data: harness.YAML(old)},
		}); err != nil {
			c.t.Fatal(err)
		}
		c.apply(c.file(c.widget(withColour)), "--protect=All")
		c.server.CreateObject(c.t, old, "a", "{colour: red}")
		for _, command := range []string{
			"kubectl apply -f " + c.file(old),
			"kubectl apply --server-side --force-conflicts -f " + c.file(old),
			"kubectl replace -f " + c.file(old),
			`kubectl patch crd $CRD --type merge -p '{"spec":{"names":{"shortNames":["w"]}}}'`,
			"helm install $SET " + chart + " --take-ownership --force-conflicts",
			"helm install $SET-client " + chart + " --take-ownership --server-side=false",
			"kubectl delete crd $CRD",
		} {
			c.refuses(command)
		}
		c.passes("kubectl get $CRD a -o jsonpath={.spec.colour}", "red")
		c.passes("kubectl apply -f " + c.file(c.widget(withColour)))
		c.passes(`kubectl annotate crd $CRD cert-manager.io/inject-ca-from=a/b
			kubectl patch crd $CRD --type merge -p '{"spec":{"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],"clientConfig":{"url":"https://127.0.0.1:1"}}}}}'`)
		c.passes("kubectl annotate crd $CRD crdfleet.io/unlock=true; kubectl apply -f " + c.file(old))
	})
}

func TestMigrationsConversionsAndTheWayBackWorkUnderAll(t *testing.T) {
	onGuardedServers(t, func(c *cluster) {
		first := c.widget(harness.WithVersions("v1alpha1"), withColour)
		c.apply(c.file(first), "--protect=All")
		c.server.CreateObject(c.t, first, "a", "{colour: red}")
		retired := c.file(c.widget(withColour))
		c.apply(retired, "--protect=All")
		c.wantStored(c.group + `/v1"`)

		rules := fmt.Sprintf("---\n{apiVersion: crdfleet.io/v1alpha1, kind: Conversion, metadata: {name: %s}, spec: {rules: [{from: .spec.colour, to: .spec.hue}]}}\n", first.Name)
		renamed := harness.TempFile(c.t, "crd.yaml", append(harness.YAML(c.widget(harness.WithField("hue", "string"))), rules...))
		c.apply(renamed, "--protect=All")
		c.passes("kubectl get $CRD a -o jsonpath={.spec}", `{"hue":"red"}`)
		c.refuses("kubectl apply -f " + retired)
		c.apply(retired, "--protect=All")
		c.passes("kubectl get $CRD a -o jsonpath={.spec}", `{"colour":"red"}`)
	})
}

func TestTheGuardComesOffAndAnOldClusterSaysThatItHasNone(t *testing.T) {
	t.Parallel()
	c := newCluster(t, harness.Shared(t, 1))
	c.apply(c.file(c.widget()))
	contexts := map[string]harness.Access{"new": c.server.Access, "old": harness.SharedVersion(t, "1.29.4").Access, "dead": harness.Dead(t)}
	result := harness.Shell(t, contexts, "crdfleet guard --all-contexts --timeout=15s")
	for _, text := range []string{"new: guarded", "old: unguarded; the guard needs Kubernetes 1.30", "did not finish on dead\n"} {
		if result.ExitCode != 1 || !strings.Contains(result.String(), text) {
			t.Fatalf("want %q, got %v", text, result)
		}
	}
	c.refuses("kubectl delete crd $CRD")
	c.passes("crdfleet guard --remove; crdfleet guard --remove; kubectl delete crd $CRD --dry-run=server", "unguarded")
	c.passes("crdfleet guard --dry-run | kubectl apply -f -", "validatingadmissionpolicybinding")
}

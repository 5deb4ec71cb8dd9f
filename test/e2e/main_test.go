// Package e2e tests the built binary against real API servers.
//
// Three servers carry nearly all tests. The first is the cluster of the hub
// that most tests share. The other two are members, and also lend themselves
// as the hub's cluster to one test at a time that needs a hub of its own.
//
// Every hub is installed from the chart, and runs with its Deployment's
// arguments and its ServiceAccount's rights.
package e2e

import (
	"context"
	"flag"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	namespace = "crdfleet-system"
	// account is the chart's ServiceAccount.
	account = "crdfleet"

	// Indexes of the shared servers.
	home, east, west = 0, 1, 2
)

var hubFlags = []string{"--probe-interval=1s", "--release-timeout=10s", "--migration-settle=1s", "--metrics-secure=false"}

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Fatal(err)
	}
	harness.Main(m)
}

// A hub is a running hub and the cluster that it keeps its objects in.
type hub struct {
	*harness.Hub
	cluster *harness.Server
}

var shared struct {
	sync.Mutex
	hub *hub
}

// sharedHub returns the hub that lives as long as the test binary.
func sharedHub(t *testing.T) *hub {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.hub == nil {
		cluster := harness.Shared(t, home)
		flags := install(t, cluster)
		process, err := harness.StartHub(harness.Binary(t), accountAccess(t, cluster), flags...)
		must(t, err)
		shared.hub = &hub{Hub: process, cluster: cluster}
	}
	return shared.hub
}

var spareClusters = func() chan int {
	spare := make(chan int, 2)
	spare <- east
	spare <- west
	return spare
}()

// spareCluster lends the test a cluster that has the hub's CRDs and no hub.
func spareCluster(t *testing.T) *harness.Server {
	t.Helper()
	index := <-spareClusters
	t.Cleanup(func() { spareClusters <- index })
	cluster := harness.Shared(t, index)
	install(t, cluster)
	// The test's hubs have ended by then, so nobody else removes what they leave.
	t.Cleanup(func() {
		ctx := context.Background()
		var sets v1alpha1.CRDSetList
		must(t, cluster.Client.List(ctx, &sets))
		for _, set := range sets.Items {
			must(t, cluster.Client.Patch(ctx, &set, merge(`{"metadata":{"finalizers":null}}`)))
		}
		must(t, cluster.Client.DeleteAllOf(ctx, &v1alpha1.ManagedCluster{}))
		must(t, cluster.Client.DeleteAllOf(ctx, &v1alpha1.Assignment{}))
		must(t, cluster.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(namespace)))
	})
	return cluster
}

// startHub starts a hub for this test alone, which reaches cluster through access.
//
// Every hub holds a Lease. A test that is about that says so with --leader-elect.
// The others are spared the wait for a killed hub's Lease, and see no renewals.
func startHub(t *testing.T, cluster *harness.Server, access harness.Access, flags ...string) *hub {
	t.Helper()
	elects := slices.Contains(flags, "--leader-elect")
	if !elects && !slices.ContainsFunc(flags, func(f string) bool { return strings.HasPrefix(f, "--shard") }) {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "crdfleet"}}
		must(t, client.IgnoreNotFound(cluster.Client.Delete(t.Context(), lease)))
	}
	flags = install(t, cluster, flags...)
	own := accountAccess(t, cluster)
	if access != cluster.Access {
		own = impersonate(t, access, own, elects)
	}
	return &hub{Hub: harness.NewHub(t, own, flags...), cluster: cluster}
}

// chartValues names the value that stands for each flag which needs rights or a
// Deployment of its own.
var chartValues = map[string]string{"--discover": "discover", "--secret-namespaces": "secretNamespaces", "--shard": "shards"}

// installed has the arguments of each cluster's last install.
var installed sync.Map

// install applies the chart with the values that flags ask for, --values=FILE among them. It returns the
// Deployment's flags, followed by those that the chart has no value for.
func install(t *testing.T, cluster *harness.Server, flags ...string) []string {
	t.Helper()
	command := []string{"install", "--kubeconfig", cluster.KubeconfigFile, "--image", "crdfleet:test", "--set", "fluxNamespaces={" + namespace + "}"}
	name, others := "crdfleet-hub", slices.Clone(hubFlags)
	for i := 0; i < len(flags); i++ {
		option, value, joined := strings.Cut(flags[i], "=")
		if option == "--values" {
			command = append(command, flags[i])
			continue
		}
		if chartValues[option] == "" {
			others = append(others, flags[i])
			continue
		}
		if !joined {
			i++
			value = flags[i]
		}
		if option == "--shard" {
			name += "-" + value
		}
		command = append(command, "--set", chartValues[option]+"={"+value+"}")
	}
	if last, _ := installed.Load(cluster); last != strings.Join(command, " ") {
		if result := harness.Run(t, command...); result.ExitCode != 0 {
			t.Fatalf("install: %v", result)
		}
		installed.Store(cluster, strings.Join(command, " "))
		harness.Eventually(t, func() error { return cluster.Client.List(t.Context(), &v1alpha1.CRDSetList{}) })
		harness.Eventually(t, func() error { return cluster.Client.List(t.Context(), &v1alpha1.ManagedClusterList{}) })
	}
	deployment := &appsv1.Deployment{}
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, deployment))
	return append(deployment.Spec.Template.Spec.Containers[0].Args[1:], others...)
}

func accountAccess(t *testing.T, cluster *harness.Server) harness.Access {
	t.Helper()
	request := &authenticationv1.TokenRequest{}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}
	must(t, cluster.Client.SubResource("token").Create(t.Context(), owner, request))
	return cluster.WithToken(request.Status.Token)
}

// impersonate sends requests through a test's user or proxy, by which the test
// tells and disturbs them, and has the server judge them as the ServiceAccount's.
// Unless withElection is set, leader election's writes go directly, as own.
func impersonate(t *testing.T, through, own harness.Access, withElection bool) harness.Access {
	t.Helper()
	server, err := url.Parse(own.Config.Host)
	must(t, err)
	direct := httputil.NewSingleHostReverseProxy(server)
	direct.Transport, err = rest.TransportFor(own.Config)
	must(t, err)

	front := harness.NewProxy(t, through)
	front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		// Only leader election uses the core group's Events.
		election := strings.Contains(r.URL.Path, "/leases") || strings.HasPrefix(r.URL.Path, "/api/v1/namespaces/"+namespace+"/events")
		if election && harness.IsWrite(r) && !withElection {
			r.Header.Del("Authorization")
			direct.ServeHTTP(w, r)
			return
		}
		r.Header.Set(authenticationv1.ImpersonateUserHeader, "system:serviceaccount:"+namespace+":"+account)
		next.ServeHTTP(w, r)
	})
	return front.Access
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

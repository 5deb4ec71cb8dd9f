package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// hub is a running "crdfleet hub" and its API server.
type hub struct {
	*cluster
	process *harness.Hub
	proc    procfs.Proc
	// sources has a folder for each set.
	sources      string
	pprofAddress string
	// size is the number of members that are registered.
	size int
}

// startHub replaces any earlier hub by one that has no members and no sets.
func (b *bench) startHub(ctx context.Context) error {
	b.closeHub()
	log.Print("starting a hub")
	c, err := startCluster()
	if err != nil {
		return err
	}
	b.hub = &hub{cluster: c}
	if b.hub.sources, err = os.MkdirTemp(b.dir, "sources-"); err != nil {
		return err
	}
	if _, err := execute(ctx, b.binary, "install", "--crds-only", "--kubeconfig", c.KubeconfigFile); err != nil {
		return err
	}
	return b.startHubProcess()
}

func (b *bench) startHubProcess() (err error) {
	h := b.hub
	flags := []string{"--namespace", metav1.NamespaceDefault, "--source-root", h.sources}
	if b.profiles != "" {
		if h.pprofAddress, err = freeAddress(); err != nil {
			return err
		}
		flags = append(flags, "--pprof-bind-address", h.pprofAddress)
	}
	if h.process, err = harness.StartHub(b.binary, h.Access, flags...); err != nil {
		return err
	}
	found, err := children(func(args []string) bool { return args[1] == "hub" && slices.Contains(args, h.sources) })
	if err != nil {
		return err
	}
	if len(found) != 1 {
		return fmt.Errorf("found %d hub processes instead of one", len(found))
	}
	h.proc = found[0]
	return nil
}

func (b *bench) closeHub() {
	if b.hub != nil {
		if b.hub.process != nil {
			b.hub.process.Close()
		}
		b.hub.close()
	}
	b.hub, b.small = nil, nil
}

func (h *hub) cpu() float64 { return processes{h.proc}.cpu() }

// register gives the hub further members, until it has size.
func (b *bench) register(ctx context.Context, size int, labels map[string]string) error {
	if err := b.growMembers(ctx, size); err != nil {
		return err
	}
	var fresh []int
	for ; b.hub.size < size; b.hub.size++ {
		fresh = append(fresh, b.hub.size)
	}
	return inParallel(fresh, 4, func(index int) error {
		name := fmt.Sprintf("member-%04d", index)
		access := harness.Access{Config: b.members.config(b.members.URLs[index], b.members.HubToken)}
		if err := b.hub.unlimited.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
			Data:       map[string][]byte{"kubeconfig": access.Kubeconfig()},
		}); err != nil {
			return err
		}
		return b.hub.unlimited.Create(ctx, &v1alpha1.ManagedCluster{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
			Spec:       v1alpha1.ManagedClusterSpec{SecretRef: v1alpha1.KubeconfigReference{Name: name}},
		})
	})
}

// writes counts what the hub's API server has been asked to write. Leases are
// left out: they are the server's own, since this hub elects no leader.
func (h *hub) writes(ctx context.Context) (float64, error) {
	metrics, err := h.scrape(ctx)
	var sum float64
	for _, series := range metrics.Named("apiserver_request_total") {
		if series.Metric["resource"] != "leases" && slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, string(series.Metric["verb"])) {
			sum += float64(series.Value)
		}
	}
	return sum, err
}

func (b *bench) profileHub(name string, period time.Duration) (wait func() error) {
	return b.profileRemote(name, period, func(path string) ([]byte, error) { return harness.Get("http://" + b.hub.pprofAddress + path) })
}

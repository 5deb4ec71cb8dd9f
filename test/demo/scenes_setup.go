package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func (d *demo) startClusters(ctx context.Context) error {
	say(`These are real servers, on loopback: one for the hub, which holds the fleet's settings
		and status, and the members %s. They take a few seconds to start.`, strings.Join(members, ", "))

	names := append([]string{hubName}, members...)
	servers, errs := make([]*harness.Server, len(names)), make([]error, len(names))
	var starting sync.WaitGroup
	for i := range names {
		starting.Go(func() { servers[i], errs[i] = harness.Start(harness.Options{}) })
	}
	starting.Wait()

	contexts := map[string]harness.Access{}
	for i, name := range names {
		if errs[i] == nil {
			d.servers[name], contexts[name] = servers[i], servers[i].Access
			errs[i] = os.WriteFile(filepath.Join(d.dir, name+".kubeconfig"), servers[i].Kubeconfig(), 0o600)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := os.WriteFile(d.kubeconfig(), harness.Kubeconfig(contexts), 0o600); err != nil {
		return err
	}
	return d.show(ctx, "kubectl config use-context "+hubName)
}

func (d *demo) startHub(ctx context.Context) error {
	say("The hub needs three CRDs of its own and a namespace. Nothing is installed on the members.")
	if err := d.show(ctx, "crdfleet install --crds-only", "kubectl create namespace "+namespace); err != nil {
		return err
	}
	fmt.Printf("\n  $ crdfleet hub %s &\n", settleFlag)
	var err error
	d.hub, err = harness.StartHub(d.programs["crdfleet"], d.servers[hubName].Access, settleFlag)
	return err
}

func (d *demo) registerMembers(ctx context.Context) error {
	say("A Secret with a kubeconfig and one label registers a member. Its other labels are for choosing among members.")
	for _, name := range members {
		err := d.show(ctx, fmt.Sprintf("kubectl -n %s create secret generic %s --from-file=kubeconfig=%[2]s.kubeconfig", namespace, name))
		if err != nil {
			return err
		}
	}
	err := d.show(ctx, fmt.Sprintf("kubectl -n %s label secrets %s %s=true env=prod", namespace, strings.Join(members, " "), v1alpha1.LabelCluster))
	if err != nil {
		return err
	}
	if err := await(ctx, "All members were connected", d.connected); err != nil {
		return err
	}
	return d.show(ctx, "kubectl get managedclusters")
}

func (d *demo) connected(ctx context.Context) error {
	for _, name := range members {
		var cluster v1alpha1.ManagedCluster
		if err := d.servers[hubName].Client.Get(ctx, client.ObjectKey{Name: name}, &cluster); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionConnected) {
			return fmt.Errorf("%s is not connected: %v", name, cluster.Status.Conditions)
		}
	}
	return nil
}

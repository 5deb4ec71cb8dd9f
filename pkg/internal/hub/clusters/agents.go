package clusters

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/agent/wire"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/metrics"
)

// reconcileAgent is for a member whose worker runs there. It reads that worker's report
// from the member's Assignment, and gives it its work there.
func (r *Controller) reconcileAgent(ctx context.Context, cluster *v1alpha1.ManagedCluster) error {
	r.fleet.Remove(cluster.Name)
	r.credentials.expire(cluster.Name)
	r.Metrics.CredentialsRead(cluster.Name, metrics.Credentials{})

	assignment := &v1alpha1.Assignment{}
	if err := r.Client.Get(ctx, client.ObjectKey{Name: cluster.Name}, assignment); client.IgnoreNotFound(err) != nil {
		return err
	}
	duties, err := r.publish(ctx, cluster, r.agentReport(ctx, cluster.Name, assignment))
	if err != nil {
		return err
	}
	r.agentDuties.Store(cluster.Name, duties)
	work := wire.Work{Namespace: r.Namespace, Intervals: r.Intervals, Record: recordOf(&cluster.Status, cluster.Status.ClusterID)}
	for _, d := range r.assigned(duties, &cluster.Status) {
		work.Sets = append(work.Sets, wire.NewSet(d.Assignment, d.uid))
	}
	if err := r.assign(ctx, cluster, assignment, work.Encode()); err != nil {
		return fmt.Errorf("writing the agent's Assignment: %w", err)
	}
	return unreadable(duties)
}

func (r *Controller) agentReport(ctx context.Context, name string, assignment *v1alpha1.Assignment) fleet.Report {
	switch r.Leases.holder(wire.LeasePrefix + name) {
	case stopped:
		return fleet.Report{Connection: fleet.Connection{
			Reason:  v1alpha1.ReasonAgentDown,
			Message: "its agent does not renew its Lease; look at the agent's pod and its log on the member",
		}}
	case unproven:
		return fleet.Report{} // The status stays as it is.
	case alive:
	}
	// An agent gives way to a name that the hub reaches itself, and no name to an agent.
	report := wire.Read(assignment).Report
	if id := report.Connection.ClusterID; id != "" {
		for holder := range cached.EachCluster(ctx, r.Client, cached.Holding(id)) {
			return fleet.Report{Connection: fleet.DuplicateOf(holder.Name)}
		}
	}
	return report
}

func (r *Controller) assign(ctx context.Context, cluster *v1alpha1.ManagedCluster, assignment *v1alpha1.Assignment, work string) error {
	before := assignment.DeepCopy()
	assignment.Name, assignment.Spec.Work = cluster.Name, work
	// This cleans up after a cluster that is deleted while no hub runs.
	assignment.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedCluster", Name: cluster.Name, UID: cluster.UID}}
	switch {
	case assignment.UID == "":
		return r.Client.Create(ctx, assignment)
	case before.Spec.Work == work && slices.Equal(before.OwnerReferences, assignment.OwnerReferences):
		return nil
	}
	return r.Client.Patch(ctx, assignment, client.MergeFrom(before))
}

// dismissAgent deletes a name's Assignment, if it has one. That stops its agent.
func (r *Controller) dismissAgent(ctx context.Context, name string) error {
	r.agentDuties.Delete(name)
	assignment := &v1alpha1.Assignment{}
	err := r.Client.Get(ctx, client.ObjectKey{Name: name}, assignment)
	if err == nil {
		err = r.Client.Delete(ctx, assignment, client.Preconditions{UID: &assignment.UID})
	}
	return client.IgnoreNotFound(err)
}

func (r *Controller) assignmentEvents() handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ workQueue) { r.queue.Now(e.Object.GetName()) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ workQueue) { r.queue.Now(e.Object.GetName()) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workQueue) {
			r.queue.After(e.ObjectNew.GetName(), finalDelay)
			r.countPasses(ctx, e.ObjectOld.(*v1alpha1.Assignment), e.ObjectNew.(*v1alpha1.Assignment))
		},
	}
}

// countPasses tells of those that are new in an agent's report.
func (r *Controller) countPasses(ctx context.Context, old, assignment *v1alpha1.Assignment) {
	cluster := &v1alpha1.ManagedCluster{}
	if old.Status == assignment.Status || r.Client.Get(ctx, client.ObjectKeyFromObject(assignment), cluster) != nil || cluster.Labels[v1alpha1.LabelShard] != r.Shard {
		return
	}
	counted := wire.Read(old).Passes
	for _, pass := range wire.Read(assignment).Passes {
		if cluster.Status.Set(pass.Set) != nil && !slices.ContainsFunc(counted, func(p wire.Pass) bool { return p.Number == pass.Number }) {
			workerNews{r}.PassFinished(cluster.Name, pass.Pass)
		}
	}
}

package clusters

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/cached"
)

// Two shards can reach one cluster under two names at the same moment. So a name
// first writes the cluster's ID to its status, and its worker starts only when the
// cache shows that ID there and in no other status. The cache has the writes in the
// server's order, so the later of two names always sees the earlier. Of two that see
// each other, one gives way and the other waits for that.

// A tenure is how a name stands to the cluster in its status.
type tenure struct {
	// id is the cluster that the name's worker may work on, if any.
	id string
	// outrankedBy is the name to give way to, if any.
	outrankedBy *v1alpha1.ManagedCluster
}

// tenureOf judges a cluster as the cache has it. address is its worker's, if known.
func (r *Controller) tenureOf(ctx context.Context, cluster *v1alpha1.ManagedCluster, address string) (tenure, error) {
	own := cached.HeldBy(cluster)
	if own == "" {
		return tenure{}, nil
	}
	t := tenure{id: own}
	for _, id := range slices.Compact([]string{own, cmp.Or(address, own)}) {
		holders, err := cached.Clusters(ctx, r.Client, cached.Holding(id))
		if err != nil {
			return tenure{}, err
		}
		for i := range holders {
			switch other := &holders[i]; {
			case other.Name == cluster.Name:
			// One that knows the cluster only by its address cannot see this name, and would never give way.
			case id != own, byAge(other, cluster) < 0:
				return tenure{outrankedBy: other}, nil
			default:
				t.id = ""
			}
		}
	}
	return t, nil
}

func byAge(a, b *v1alpha1.ManagedCluster) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// giveWay ends a name's worker, and then takes the ID out of its status. The next
// reconcile starts a worker that waits for the cluster to be free.
func (r *Controller) giveWay(ctx context.Context, cluster, to *v1alpha1.ManagedCluster) error {
	r.fleet.Remove(cluster.Name)
	r.credentials.expire(cluster.Name)
	r.fleet.Remember(to.Name, to.Status.ClusterID)
	_, err := r.publish(ctx, cluster, fleet.Report{Connection: fleet.DuplicateOf(to.Name)})
	return err
}

// wakeHolders is called when a status gains or loses an ID.
func (r *Controller) wakeHolders(ctx context.Context, id string) {
	if id == "" {
		return
	}
	for holder := range cached.EachCluster(ctx, r.Client, cached.Holding(id)) {
		r.queue.Now(holder.Name)
	}
	for assignment := range cached.EachClaim(ctx, r.Client, id) {
		r.queue.Now(assignment.Name)
	}
	// This finds the name that is at the address which id may stand for.
	if holder := r.fleet.Holder(id); holder != "" {
		r.queue.Now(holder)
	}
}

// restoreIdentities tells the fleet which names held which clusters before this process began.
func (r *Controller) restoreIdentities(ctx context.Context) {
	for _, cluster := range slices.SortedFunc(cached.EachCluster(ctx, r.Client), byAge) {
		if id := cached.HeldBy(cluster); id != "" {
			r.fleet.Remember(cluster.Name, id)
		}
	}
}

// Package registry turns Secrets and ClusterProfiles into ManagedClusters, and renews
// the tokens in the Secrets that join made.
package registry

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/discovery"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/queue"
)

const (
	// annotationHolder marks a ManagedCluster that a claimant registered, and names
	// that claimant. A cluster-scoped object cannot have a namespaced owner.
	annotationHolder = "crdfleet.io/secret"
	// annotationTool names the tool that the claimant belongs to, if any.
	annotationTool = "crdfleet.io/discovered-from"
	// annotationLabels lists the labels that came from the claimant, so that they
	// can go with it while labels added by hand stay.
	annotationLabels = "crdfleet.io/secret-labels"
	// annotationRivals lists the other objects that claim the cluster's name.
	annotationRivals = "crdfleet.io/also-claimed-by"

	maxRivals = 20
)

// Registrar keeps a ManagedCluster for each Secret or ClusterProfile that claims a name.
type Registrar struct {
	Client   client.Client
	Metadata metadata.Interface
	Recorder events.EventRecorder
	Secrets  kubeconfig.Secrets
	// Discover names the tools whose clusters are registered as they are.
	Discover []discovery.Tool

	claims claimIndex
	// queue takes clusters' names, and claimQueue claimants' keys.
	queue, claimQueue queue.Trigger
}

// A claimant is an object that claims the name in hand.
type claimant struct {
	ref    kubeconfig.Ref
	object kubeconfig.Object
	tool   discovery.Tool
}

// SetUp adds the controllers to a manager.
func (r *Registrar) SetUp(mgr ctrl.Manager) error {
	r.claims.names = map[string]string{}
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).Named("registrar").
			For(&v1alpha1.ManagedCluster{}, builder.WithPredicates(predicate.Or[client.Object](
				predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
			WatchesRawSource(&r.queue).
			WithOptions(queue.Options(4)).
			Complete(r),
		ctrl.NewControllerManagedBy(mgr).Named("claims").
			WatchesRawSource(&r.claimQueue).
			WithOptions(queue.Options(4)).
			Complete(reconcile.Func(r.indexClaim)),
		mgr.Add(manager.RunnableFunc(r.watchClusterAPI)),
	)
}

// Reconcile registers, updates or deregisters the cluster of one name.
func (r *Registrar) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	cluster := &v1alpha1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: req.Name}}
	err := r.Client.Get(ctx, req.NamespacedName, cluster)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	exists := !apierrors.IsNotFound(err)
	claimants, err := r.claimants(ctx, cluster)
	if err != nil {
		return ctrl.Result{}, err
	}
	if !exists {
		return queue.AfterWrite(ctrl.Result{}, r.register(ctx, cluster, claimants))
	}

	before, holder := cluster.DeepCopy(), kubeconfig.ParseRef(cluster.Annotations[annotationHolder])
	if cluster.Spec.Agent {
		// It has come to do without its Secret, and has to outlast it.
		annotate(cluster, annotationHolder)
		annotate(cluster, annotationTool)
		claimants = nil // While it changes its kind, its own Secret would count as a rival.
	} else if i := slices.IndexFunc(claimants, func(c claimant) bool { return c.ref == holder }); i >= 0 {
		if err := r.mirror(ctx, cluster, claimants[i]); err != nil {
			return ctrl.Result{}, err
		}
	} else if r.mayRead(holder) {
		// The server has said that the holder is gone or claims the name no more.
		// The member itself is left as it is. The lock spares one that has just got an agent.
		ctrl.LoggerFrom(ctx).Info("Deregistering the cluster")
		return queue.AfterWrite(ctrl.Result{}, r.Client.Delete(ctx, cluster, client.Preconditions{UID: &cluster.UID, ResourceVersion: &cluster.ResourceVersion}))
	}
	return queue.AfterWrite(ctrl.Result{}, r.update(ctx, before, cluster, claimants))
}

// mayRead reports whether ref names something in a namespace that the hub reads.
func (r *Registrar) mayRead(ref kubeconfig.Ref) bool {
	return ref.Name != "" && slices.Contains(r.Secrets.Namespaces(), ref.Namespace)
}

// claimants returns the objects that claim a cluster's name. It asks the server,
// and fails on any doubt, since their absence deletes a ManagedCluster.
func (r *Registrar) claimants(ctx context.Context, cluster *v1alpha1.ManagedCluster) ([]claimant, error) {
	// After a restart, or while nothing can be listed, the cluster knows more than the index.
	holder := cluster.Annotations[annotationHolder]
	keys := append(r.claims.keys(func(name string) bool { return name == cluster.Name }), holder)
	keys = append(keys, listedIn(cluster, annotationRivals)...)
	slices.Sort(keys)

	var claimants []claimant
	for _, key := range slices.Compact(keys) {
		ref, tools, read := kubeconfig.ParseRef(key), r.Discover, r.readBidder
		if !r.mayRead(ref) {
			continue
		}
		if key == holder {
			// Dropping a tool from --discover must not empty the fleet.
			tools, read = append(slices.Clone(tools), discovery.Tool(cluster.Annotations[annotationTool])), r.Secrets.Read
		}
		object, err := read(ctx, ref)
		if err != nil {
			return nil, err
		}
		if claim, ok := discovery.ClaimOf(object, tools); ok && claim.Name == cluster.Name {
			claimants = append(claimants, claimant{ref: ref, object: object, tool: claim.Tool})
		}
	}
	return claimants, nil
}

func (r *Registrar) register(ctx context.Context, cluster *v1alpha1.ManagedCluster, claimants []claimant) error {
	if len(claimants) == 0 {
		return nil
	}
	oldest := slices.MinFunc(claimants, func(a, b claimant) int {
		return a.object.GetCreationTimestamp().Compare(b.object.GetCreationTimestamp().Time)
	})
	if err := r.mirror(ctx, cluster, oldest); err != nil {
		return err
	}
	return r.Client.Create(ctx, cluster)
}

// update writes what has changed in cluster, and reports the objects that claim its name in vain.
func (r *Registrar) update(ctx context.Context, before, cluster *v1alpha1.ManagedCluster, claimants []claimant) error {
	used := r.Secrets.Key(cluster.Spec)
	rivals := slices.DeleteFunc(claimants, func(c claimant) bool { return c.ref == used })
	rivals = rivals[:min(len(rivals), maxRivals)]
	var keys []string
	for _, rival := range rivals {
		keys = append(keys, rival.ref.String())
	}
	annotate(cluster, annotationRivals, keys...)
	if equality.Semantic.DeepEqual(before, cluster) {
		return nil
	}
	if err := r.Client.Patch(ctx, cluster, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	uses := used.Describe()
	if cluster.Spec.Agent {
		uses = "an agent"
	}
	for _, rival := range rivals {
		if !slices.Contains(listedIn(before, annotationRivals), rival.ref.String()) {
			const note = "%s is not registered: ManagedCluster %s exists already and uses %s; give one of the clusters another name"
			r.Recorder.Eventf(rival.object, cluster, corev1.EventTypeWarning, "NameTaken", "Register", note, rival.ref.Describe(), cluster.Name, uses)
			r.Recorder.Eventf(cluster, rival.object, corev1.EventTypeWarning, "NameTaken", "Register", note, rival.ref.Describe(), cluster.Name, uses)
		}
	}
	return nil
}

// mirror gives a cluster its claimant's labels and reference. The rest of the spec
// is the user's to set.
func (r *Registrar) mirror(ctx context.Context, cluster *v1alpha1.ManagedCluster, from claimant) error {
	ofObject, err := r.clusterAPILabels(ctx, cluster, from)
	if err != nil {
		return err
	}
	ofClaimant := discovery.Inheritable(from.object.GetLabels())
	for _, key := range slices.Concat(listedIn(cluster, annotationLabels), listedIn(cluster, annotationClusterLabels)) {
		delete(cluster.Labels, key)
	}
	for _, labels := range []map[string]string{ofClaimant, ofObject} {
		for key, value := range labels {
			metav1.SetMetaDataLabel(&cluster.ObjectMeta, key, value)
		}
	}
	annotate(cluster, annotationLabels, slices.Sorted(maps.Keys(ofClaimant))...)
	annotate(cluster, annotationClusterLabels, slices.Sorted(maps.Keys(ofObject))...)
	annotate(cluster, annotationHolder, from.ref.String())
	annotate(cluster, annotationTool, string(from.tool))
	cluster.Spec = from.ref.Into(cluster.Spec)
	return nil
}

// annotate sets an annotation to a list, or removes it if that is empty.
func annotate(cluster *v1alpha1.ManagedCluster, annotation string, list ...string) {
	if value := strings.Join(list, ","); value != "" {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, annotation, value)
	} else {
		delete(cluster.Annotations, annotation)
	}
}

func listedIn(cluster *v1alpha1.ManagedCluster, annotation string) []string {
	return strings.FieldsFunc(cluster.Annotations[annotation], func(r rune) bool { return r == ',' })
}

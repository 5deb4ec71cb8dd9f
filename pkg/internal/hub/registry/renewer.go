package registry

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/queue"
)

// renewalTimeout keeps dead members from using up the time of the others.
const renewalTimeout = 10 * time.Second

// Renewer replaces the tokens in the Secrets that join made. Each Secret says
// when it is due, so a restart forgets nothing.
type Renewer struct {
	Cache    client.Reader
	Writer   client.Writer
	Recorder events.EventRecorder
	Secrets  kubeconfig.Secrets

	// queue takes Secrets' namespace/name.
	queue queue.Trigger
}

// SetUp adds the controller to a manager.
func (r *Renewer) SetUp(mgr ctrl.Manager) error {
	options := queue.Options(16)
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](time.Second, time.Minute)
	return ctrl.NewControllerManagedBy(mgr).Named("renewer").
		WatchesRawSource(&r.queue).
		WithOptions(options).
		Complete(r)
}

// SecretSeen is told of every Secret that is listed or changed. One that is deleted
// is noticed when it is due.
func (r *Renewer) SecretSeen(_ context.Context, secret *metav1.ObjectMeta) {
	if due, ok := join.RenewalDue(secret); ok {
		r.queue.After(secret.Namespace+"/"+secret.Name, max(0, time.Until(due)))
	}
}

// Reconcile renews one Secret's token if that is due.
func (r *Renewer) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	object, err := r.Secrets.Read(ctx, kubeconfig.ParseRef(req.Name))
	secret, found := object.(*corev1.Secret)
	if !found {
		return ctrl.Result{}, err
	}
	due, ok := join.RenewalDue(&secret.ObjectMeta)
	if !ok {
		return ctrl.Result{}, nil
	}
	if wait := time.Until(due); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}

	// The member is reached where its worker reaches it.
	var server string
	cluster := &v1alpha1.ManagedCluster{}
	if err := r.Cache.Get(ctx, client.ObjectKey{Name: secret.Name}, cluster); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if err == nil && r.Secrets.Key(cluster.Spec).String() == req.Name {
		server = cluster.Spec.Server
	}
	if _, err = queue.AfterWrite(ctrl.Result{}, r.renew(ctx, secret, server)); err != nil {
		r.Recorder.Eventf(secret, nil, corev1.EventTypeWarning, "RenewalFailed", "Renew", "%s", excerpt.Text(err.Error(), 800))
		return ctrl.Result{}, err
	}
	// Looking again schedules the next renewal, or repeats one that lost a race.
	return ctrl.Result{RequeueAfter: time.Second}, nil
}

func (r *Renewer) renew(ctx context.Context, secret *corev1.Secret, server string) error {
	ctx, cancel := context.WithTimeout(ctx, renewalTimeout)
	defer cancel()
	if err := join.Renew(ctx, secret, server, r.Secrets.Policy.AllowInsecureTLS); err != nil {
		// Not wrapped, so that the member's NotFound is not taken for the hub's.
		return fmt.Errorf("renewing the token: %s; if it has expired, run crdfleet join again", err.Error())
	}
	// The resourceVersion keeps this from undoing a join that ran meanwhile.
	if err := r.Writer.Update(ctx, secret); err != nil {
		return fmt.Errorf("storing the renewed token: %w", err)
	}
	return nil
}

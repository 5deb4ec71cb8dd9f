package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/bearer"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/token"
)

// secretPoll is how soon the agent takes up a token that another join has left.
const secretPoll = 30 * time.Second

// errHubMoved ends the agent, whose next container finds the new address in its file.
var errHubMoved = errors.New("the Secret of --hub-secret names another address or certificate authority than --hub-kubeconfig; start the agent again with the kubeconfig that it holds")

// renewer keeps the token for the hub fresh: in its Secret for the next start, and in the
// clients that are at work.
type renewer struct {
	secrets corev1client.SecretInterface
	name    string
	hub     *rest.Config
	inUse   *bearer.Token
}

func runRenewing(ctx context.Context, opts Options) error {
	if opts.Hub.BearerToken == "" {
		return errors.New("--hub-secret renews a token, and --hub-kubeconfig has none")
	}
	core, err := corev1client.NewForConfig(opts.Member)
	if err != nil {
		return fmt.Errorf("making a client for the member: %w", err)
	}
	r := renewer{secrets: core.Secrets(opts.Namespace), name: opts.HubSecret, hub: opts.Hub}
	opts.Hub, r.inUse = bearer.Swappable(opts.Hub)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return r.run(ctx) })
	both.Go(func() error { return run(ctx, opts) })
	return both.Wait()
}

func (r renewer) run(ctx context.Context) error {
	for failure, pause := (recurring{what: "Cannot renew the token for the hub"}), retryPause; ; {
		wait, err := r.step(ctx)
		if errors.Is(err, errHubMoved) {
			return err
		}
		if failure.note(ctx, err); err != nil {
			wait, pause = pause, min(2*pause, secretPoll)
		} else {
			pause = retryPause
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

// step takes up the Secret's token, renews it if that is due, and says when to look again.
func (r renewer) step(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	secret, err := r.secrets.Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return 0, fmt.Errorf("reading Secret %s on the member: %w", r.name, err)
	}
	access, err := kubeconfig.Load(secret, v1alpha1.ManagedClusterSpec{}, kubeconfig.Policy{})
	if err != nil {
		return 0, fmt.Errorf("in Secret %s: %w", r.name, err)
	}
	if cfg := access.Config; strings.TrimSuffix(cfg.Host, "/") != strings.TrimSuffix(r.hub.Host, "/") || !bytes.Equal(cfg.CAData, r.hub.CAData) {
		return 0, errHubMoved
	}
	r.inUse.Swap(access.BearerToken)
	if wait := time.Until(token.Due(&secret.ObjectMeta)); wait > 0 {
		return min(wait, secretPoll), nil
	}

	namespace, name, named := strings.Cut(secret.Annotations[token.AnnotationAccount], "/")
	if !named {
		return 0, fmt.Errorf("the annotation %s of Secret %s names no account; run crdfleet join --agent again", token.AnnotationAccount, r.name)
	}
	if err := token.Renew(ctx, secret, types.NamespacedName{Namespace: namespace, Name: name}, "", false); err != nil {
		return 0, fmt.Errorf("%w; if the token has expired, run crdfleet join --agent again", err)
	}
	// The resourceVersion keeps this from undoing a join that ran meanwhile.
	if _, err := r.secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		return 0, fmt.Errorf("storing the renewed token: %w", err)
	}
	return time.Second, nil
}

package join

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/internal/agent"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/token"
	"github.com/crdfleet/crdfleet/pkg/internal/install/builtin"
	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
)

// MaxAgentName leaves room for the prefixes and suffixes of the names that are made from it.
const MaxAgentName = 200

// The chart gives these names to an agent's account, roles and Secret, and to its Deployment.
func agentName(member string) string      { return "crdfleet.agent." + member }
func deploymentName(member string) string { return "crdfleet-agent-" + member }

// AgentObjects returns an agent's side of a member as the chart has it, the account first.
// The namespace, the Secret and the guard are not among them.
func AgentObjects(ctx context.Context, member, image string, rights Rights) (objects []client.Object, err error) {
	rendered, err := builtin.Render(ctx, helm.Release{Namespace: Namespace, Service: managerName, Values: map[string]any{
		"image": image,
		"agent": map[string]any{"cluster": member, "groups": list(rights.Groups), "allowDelete": rights.Delete, "publishNamespaces": list(rights.Publish)},
	}})
	for _, object := range rendered {
		objects = append(objects, object)
	}
	return objects, err
}

func list(items []string) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = item
	}
	return values
}

// agentSecret has no mark that would make a hub on the same cluster take it for a member's.
func agentSecret(member string) *corev1.Secret {
	return &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: own(Namespace, agentName(member))}
}

// JoinAgent registers a member that has an agent, and returns the Secret by which that
// reaches the hub. If the terms have an image, it installs both on the member that cfg leads
// to, and guards it. Otherwise cfg may be nil, unless the hub has an account there to remove.
func (m Membership) JoinAgent(ctx context.Context, cfg *rest.Config, terms Terms) (secret *corev1.Secret, err error) {
	hub, err := reach(ctx, Hub, m.HubConfig)
	if err != nil {
		return nil, err
	}
	var member *cluster
	var last Terms
	if cfg != nil {
		if member, err = reach(ctx, Member, cfg); err != nil {
			return nil, err
		}
	}
	if terms.Image != "" {
		if last.Rights, err = member.granted(ctx, agentName(m.Name)); err != nil {
			return nil, err
		}
	}
	// The agent may renew its token meanwhile, and every step can be run twice.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		r, err := m.recordOf(ctx, member, terms.Context)
		if err != nil {
			return err
		}
		if member == nil && r.has(Direct) {
			return fmt.Errorf("the hub has an account on %s; give --member-context, so that it can be removed", m.Name)
		}
		// A hub that would refuse the ManagedCluster should not cost the member an agent.
		if err := r.saveCluster(ctx, client.NewDryRunClient(m.Hub.API), r.asAgent(terms.Registration, member)); err != nil {
			return err
		}
		err = hub.put(ctx, m.uplinkObjects(), func() (err error) {
			if secret, err = m.credential(ctx, hub, terms); err != nil || terms.Image == "" {
				return err
			}
			return m.installAgent(ctx, member, secret.DeepCopy(), terms)
		})
		if err != nil {
			return err
		}
		if err := r.saveCluster(ctx, m.Hub.API, r.asAgent(terms.Registration, member)); err != nil {
			return err
		}
		last.Registration = registrationOf(r.of(Agent))
		if m.noteLoss(last, terms); !r.has(Direct) {
			return nil
		}
		// The Secret goes last, since it tells a second attempt that the account is left.
		if err := member.revoke(ctx, m.Name); err != nil {
			return err
		}
		return m.deleteSecret(ctx, r.secret)
	})
	return secret, err
}

func (m Membership) credential(ctx context.Context, hub *cluster, terms Terms) (*corev1.Secret, error) {
	secret, account := agentSecret(m.Name), types.NamespacedName{Namespace: m.Namespace, Name: uplink(m.Name)}
	secret.Annotations = map[string]string{token.AnnotationLife: terms.TokenLife.String(), token.AnnotationAccount: account.String()}
	if err := hub.issue(ctx, secret, account, terms.Endpoint); err != nil {
		return nil, err
	}
	return secret, m.try(ctx, hub, account, secret)
}

func (m Membership) installAgent(ctx context.Context, member *cluster, secret *corev1.Secret, terms Terms) error {
	objects, err := AgentObjects(ctx, m.Name, terms.Image, terms.Rights)
	if err != nil {
		return err
	}
	if err := member.grant(ctx, slices.Insert(objects, 1, client.Object(secret)), terms.Rights, func() error { return nil }); err != nil {
		return err
	}
	m.guard(ctx, member, terms.Context)
	return nil
}

// installed returns the image of the agent that join has put on a member, and the hub's
// endpoint as the agent has it. Either may be zero.
func (c *cluster) installed(ctx context.Context, name string) (image string, endpoint *clientcmdapi.Cluster, err error) {
	deployment, err := c.typed.AppsV1().Deployments(Namespace).Get(ctx, deploymentName(name), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && deployment.Labels[labelManagedBy] != managerName {
		return "", nil, nil
	} else if err != nil {
		return "", nil, fmt.Errorf("reading the agent's Deployment: %w", err)
	}
	secret, err := c.typed.CoreV1().Secrets(Namespace).Get(ctx, agentName(name), metav1.GetOptions{})
	if err == nil {
		endpoint = token.Endpoint(secret, Hub.name)
	} else if !apierrors.IsNotFound(err) {
		return "", nil, fmt.Errorf("reading the agent's Secret: %w", err)
	}
	return deployment.Spec.Template.Spec.Containers[0].Image, endpoint, nil
}

// removeAgent takes the agent's rights before what it has kept, which it would write again.
func (m Membership) removeAgent(ctx context.Context, member *cluster) error {
	publishing, err := member.publishing(ctx, agentName(m.Name))
	if err != nil {
		return err
	}
	objects, err := AgentObjects(ctx, m.Name, "any", Rights{Publish: publishing})
	if err != nil {
		return err
	}
	account, found, err := member.find(ctx, objects[0])
	if err != nil {
		return err
	}
	if manager := account.Labels[labelManagedBy]; found && manager != managerName {
		m.Note("the agent is managed by %q; uninstall it with that", manager)
	}
	if err := member.remove(ctx, append(objects, agentSecret(m.Name))); err != nil {
		return err
	}
	return agent.Forget(ctx, member.config, Namespace, m.Name)
}

package join

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

// Membership is a cluster's place on a hub.
type Membership struct {
	Hub *hubclient.Client
	// HubConfig is the one that Hub has.
	HubConfig *rest.Config
	// Namespace is the hub's, and Name the cluster's.
	Namespace, Name string
	// Note hears of what could not be done, and does not stop the rest.
	Note func(format string, args ...any)
}

// Join makes the hub's account on the member that cfg leads to, guards the member, and
// gives the hub its token, to use at endpoint. It removes the member's agent, if it has one.
func (m Membership) Join(ctx context.Context, cfg *rest.Config, endpoint *clientcmdapi.Cluster, registration Registration, rights Rights) error {
	member, err := reach(ctx, Member, cfg)
	if err != nil {
		return err
	}
	account := types.NamespacedName{Namespace: Namespace, Name: Account(m.Name)}
	granted, err := member.granted(ctx, account.Name)
	if err != nil {
		return err
	}
	// The hub may renew the token meanwhile, and every step can be run twice.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		r, err := m.recordOf(ctx, member, registration.Context)
		if err != nil {
			return err
		}
		secret := r.secret
		last := Terms{Registration: registrationOf(&secret.ObjectMeta), Rights: granted}
		registration.Mark(&secret.ObjectMeta)
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationID, member.ID)
		// A hub that would refuse the Secret should not cost the member an account.
		if err := saveSecret(ctx, client.NewDryRunClient(m.Hub.API), secret.DeepCopy()); err != nil {
			return err
		}
		err = member.grant(ctx, ownObjects(m.Name, rights), rights, func() error {
			if err := member.issue(ctx, secret, account, endpoint); err != nil {
				return err
			}
			return m.try(ctx, member, account, secret)
		})
		if err != nil {
			return err
		}
		m.guard(ctx, member, registration.Context)
		if err := saveSecret(ctx, m.Hub.API, secret); err != nil {
			return err
		}
		m.noteLoss(last, Terms{Registration: registration, Rights: rights})
		if !r.cluster.Spec.Agent {
			return nil
		}
		// The agent goes first. One that is cut off would not hear that the hub has taken over.
		return m.closeUplink(ctx, func() error {
			if err := m.removeAgent(ctx, member); err != nil {
				return err
			}
			return r.saveCluster(ctx, m.Hub.API, r.asDirect(registration))
		})
	})
}

// recordOf fails if the name is that of another cluster than member, which may be nil.
func (m Membership) recordOf(ctx context.Context, member *cluster, memberContext string) (record, error) {
	r, err := m.record(ctx)
	if err == nil && member != nil && !r.matches(member) {
		err = fmt.Errorf("%s is the name of another cluster than that of context %s; choose another name, or run crdfleet leave %[1]s first", m.Name, memberContext)
	}
	return r, err
}

// guard comes before the hub hears of the member, so that its first probe finds the guard.
func (m Membership) guard(ctx context.Context, member *cluster, memberContext string) {
	if err := guard.Install(ctx, member.config); errors.Is(err, guard.ErrUnsupported) {
		m.Note("the cluster is unguarded: %v", err)
	} else if err != nil {
		m.Note("the cluster is unguarded until crdfleet guard --context %s succeeds: %v", memberContext, err)
	}
}

func (m Membership) noteLoss(last, next Terms) {
	if lost := last.beyond(next); len(lost) > 0 {
		m.Note("this run has taken away %s; to get that back, join again with it. --add-groups adds a group and keeps the rest", strings.Join(lost, " "))
	}
}

package join

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// trialTimeout is how long an address that only the other side can reach holds join up.
const trialTimeout = 5 * time.Second

// try uses the token in a Secret as the other side will, by the way that the user's own
// configuration takes from this machine. An address other than the user's may be
// for that side alone, so only an outright refusal counts against it.
func (m Membership) try(ctx context.Context, at *cluster, account types.NamespacedName, secret *corev1.Secret) error {
	user, side := at.config, at.side
	access, err := kubeconfig.Load(secret, v1alpha1.ManagedClusterSpec{}, kubeconfig.Policy{AllowInsecureTLS: true})
	if err != nil {
		return fmt.Errorf("the %s could not use the %s's address: %w", side.dialler, side.name, err)
	}
	ownAddress := access.Host == user.Host
	if access.Insecure && !ownAddress {
		m.Note("the token was not tried at %s, since without TLS verification that could be any server from here", access.Host)
		return nil
	}
	access.Proxy, access.Dial, access.UserAgent = user.Proxy, user.Dial, user.UserAgent
	if !ownAddress {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, trialTimeout)
		defer cancel()
	}
	err = authenticate(ctx, access.Config, account)
	switch {
	case err == nil:
		return nil
	// A bare 403 may be from a firewall that lets in only the hub.
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err) && (ownAddress || !apierrors.IsUnexpectedServerError(err)):
		return fmt.Errorf("%s refuses the new service account's token, as a proxy such as Rancher's does; "+
			"pass the API server's direct address with %s, and its certificate authority with %s", access.Host, side.serverFlag, side.caFlag)
	case ownAddress:
		return fmt.Errorf("trying the new token at %s: %w; if that is a proxy, pass the API server's direct address with %s", access.Host, err, side.serverFlag)
	}
	advice := "that does no harm if only the " + side.dialler + " can reach it"
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		advice = "if that is the " + side.name + ", join again with its certificate authority in " + side.caFlag
	}
	m.Note("the token could not be tried at %s from here: %s; %s", access.Host, excerpt.Text(err.Error(), 300), advice)
	return nil
}

// authenticate makes a request that needs a login and no right.
func authenticate(ctx context.Context, cfg *rest.Config, account types.NamespacedName) error {
	server, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return err
	}
	err = server.RESTClient().Get().AbsPath("/api").Do(ctx).Into(&metav1.APIVersions{})
	// A cluster that keeps discovery from its users still says whom it took this one for.
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "system:serviceaccount:"+account.Namespace+":"+account.Name) {
		return nil
	}
	return err
}

package hubclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/hub/heartbeat"
)

// pulseTimeout is how long the API server may be silent before it counts as lost.
const pulseTimeout = 10 * time.Second

// Pulse tells whether a hub is running. It looks for the Leases everywhere or,
// if the user may not, in namespace.
func (c *Client) Pulse(ctx context.Context, namespace string) (heartbeat.Pulse, error) {
	ctx, cancel := context.WithTimeout(ctx, pulseTimeout)
	defer cancel()
	pulse, err := c.pulseIn(ctx, metav1.NamespaceAll)
	if !apierrors.IsForbidden(err) {
		return pulse, err
	}
	pulse, err = c.pulseIn(ctx, namespace)
	switch {
	case apierrors.IsForbidden(err):
		return heartbeat.Pulse{State: heartbeat.Unknown, AsOf: time.Now().Round(0), Cause: "you may not list Leases in " + namespace + "; ask for that right, or name the hub's --namespace"}, nil
	case err == nil && pulse == heartbeat.Pulse{State: heartbeat.Stopped}:
		return heartbeat.Pulse{State: heartbeat.Unknown, AsOf: time.Now().Round(0), Cause: namespace + " has no Lease of a hub, and you may not list all Leases; name the hub's --namespace"}, nil
	}
	return pulse, err
}

func (c *Client) pulseIn(ctx context.Context, namespace string) (pulse heartbeat.Pulse, err error) {
	var all []coordinationv1.Lease
	for _, name := range []string{heartbeat.Elected, heartbeat.Unelected} {
		found, serverNow, err := c.leases(ctx, namespace, name)
		if err != nil {
			return heartbeat.Pulse{}, fmt.Errorf("listing the hub's Leases: %w", err)
		}
		all = append(all, found...)
		// The wall clock goes on while a laptop sleeps.
		if pulse = heartbeat.Judge(all, serverNow, time.Now().Round(0)); pulse.State == heartbeat.Running {
			break
		}
	}
	return pulse, nil
}

// leases also returns the server's time, from a header that client-go would not hand over.
func (c *Client) leases(ctx context.Context, namespace, name string) ([]coordinationv1.Lease, time.Time, error) {
	address := c.paths.Get().AbsPath("/apis", coordinationv1.SchemeGroupVersion.String()).
		NamespaceIfScoped(namespace, namespace != "").Resource("leases").Param("fieldSelector", "metadata.name="+name).URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return nil, time.Time{}, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, time.Time{}, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, time.Time{}, apierrors.NewGenericServerResponse(response.StatusCode, http.MethodGet, coordinationv1.Resource("leases"), "", response.Status, 0, true)
	}
	serverNow, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		serverNow = time.Now()
	}
	var list coordinationv1.LeaseList
	err = json.NewDecoder(response.Body).Decode(&list)
	return list.Items, serverNow, err
}

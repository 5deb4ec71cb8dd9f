package hub

import (
	"fmt"
	"net"
	"net/http"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/crdfleet/crdfleet/pkg/internal/hub/receiver"
)

// setUpReceiver serves push webhooks, on standby replicas too.
func setUpReceiver(mgr ctrl.Manager, api client.Client, opts Options) error {
	if opts.ReceiverAddress == "" || opts.ReceiverAddress == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", opts.ReceiverAddress)
	if err != nil {
		return fmt.Errorf("--receiver-bind-address: %w", err)
	}
	// The hosting services give up on a webhook after this long themselves.
	const patience = 10 * time.Second
	secret := client.ObjectKey{Namespace: opts.Namespace, Name: opts.ReceiverSecret}
	return mgr.Add(&manager.Server{
		Name:            "receiver",
		Listener:        listener,
		ShutdownTimeout: new(time.Second),
		Server: &http.Server{
			Handler:        receiver.New(api, mgr.GetAPIReader(), secret, ctrl.Log.WithName("receiver")),
			ReadTimeout:    patience,
			WriteTimeout:   2 * patience,
			MaxHeaderBytes: 32 << 10,
		},
	})
}

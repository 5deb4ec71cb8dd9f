package cli

import (
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/view/ui"
)

func newUICommand() *cobra.Command {
	var (
		cluster   contextFlags
		port      uint16
		namespace string
	)
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a live, read-only page of the fleet on loopback",
		Long: `Serve a live, read-only page of the fleet on 127.0.0.1, until interrupted.

It lists and watches the hub's sets and clusters with your kubeconfig, and writes nothing.
The address that it prints works once, and lets in only the browser that opens it.`,
		Example: "  crdfleet ui --context hub",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := cluster.hub()
			if err != nil {
				return err
			}
			// A watch would retry a mistake for ever.
			first, err := client.Snapshot(cmd.Context(), namespace)
			if err != nil {
				return err
			}
			hub, err := describeHub(&cluster)
			if err != nil {
				return err
			}
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				return fmt.Errorf("%w; choose another --port, or 0 for any that is free", err)
			}
			server := ui.New(hub, listener)
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Serving the fleet at %s (Ctrl-C to stop)\n", server.Address())

			group, ctx := errgroup.WithContext(cmd.Context())
			group.Go(func() error { return server.Serve(ctx) })
			group.Go(func() error {
				return client.Watch(ctx, namespace, first, func(now hubclient.Snapshot) error { return server.Show(now.Sets, now.Clusters, now.Pulse) })
			})
			return group.Wait()
		},
	}
	cluster.addOneTo(cmd)
	addHubNamespace(cmd, &namespace)
	cmd.Flags().Uint16Var(&port, "port", 8470, "port on 127.0.0.1; 0 takes any that is free")
	return cmd
}

// describeHub pins down the hub for the page's commands. They are pasted later,
// in a shell that may have another folder and another current context.
func describeHub(cluster *contextFlags) (ui.Hub, error) {
	targets, err := cluster.choice().Targets()
	if err != nil {
		return ui.Hub{}, err
	}
	hub := ui.Hub{Context: targets[0].Name}
	if cluster.kubeconfig == "" {
		return hub, nil
	}
	file, err := clientcmd.LoadFromFile(cluster.kubeconfig)
	if err != nil {
		return ui.Hub{}, err
	}
	hub.Contexts = slices.Collect(maps.Keys(file.Contexts))
	hub.Kubeconfig, err = filepath.Abs(cluster.kubeconfig)
	return hub, err
}

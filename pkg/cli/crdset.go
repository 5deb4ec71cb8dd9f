package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/setfile"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// contentFlags decide what a revision holds, which a CRDSet does itself.
var contentFlags = []string{"filename", "include", "exclude", "patch"}

// crdsetFlags name a CRDSet's file, and supply what only a hub has.
type crdsetFlags struct {
	path    string
	standIn []string
	root    string
	labels  string
}

// addTo comes after that of [fileFlags].
func (f *crdsetFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.path, "crdset", "", "`FILE` with a CRDSet, or - for stdin, in place of -f: its source, patches, rules, policy and waivers")
	flags.StringArrayVar(&f.standIn, "source", nil, "with --crdset: read this `PATH`, in any form that -f takes, in place of the set's source; may be repeated")
	flags.StringVar(&f.root, "source-root", "", "with --crdset: the `FOLDER` that a directory source is in, as the hub's --source-root")
	flags.StringVar(&f.labels, "cluster-labels", "", "with --crdset and no hub: the clusters' `LABELS`, as KEY=VALUE,..., which choose among the set's patches; '' is none")
	for _, name := range contentFlags {
		cmd.MarkFlagsMutuallyExclusive("crdset", name)
	}
}

// open returns the CRDSet, or nil if there is no --crdset. --set chooses among several.
func (f *crdsetFlags) open(cmd *cobra.Command) (*setfile.Set, error) {
	if !cmd.Flags().Changed("crdset") {
		if name := firstGiven(cmd, "source", "source-root", "cluster-labels"); name != "" && firstGiven(cmd, "against-crdset") == "" || name == "source" {
			return nil, fmt.Errorf("--%s is about a CRDSet's file, and needs --crdset", name)
		}
		return nil, nil
	}
	if name := firstGiven(cmd, chartFlagNames...); name != "" && firstGiven(cmd, "objects") == "" {
		return nil, fmt.Errorf("--%s does not go with --crdset; the set's spec.source.helm says how its chart is rendered", name)
	}
	if f.path == setfile.Stdin && slices.Contains(f.standIn, setfile.Stdin) {
		return nil, errors.New("--crdset and --source cannot both read stdin")
	}
	file, err := setfile.Open(f.path, cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("--crdset: %w", err)
	}
	if !cmd.Flags().Changed("set") {
		return file.Set("")
	}
	return file.Set(cmd.Flag("set").Value.String())
}

// load reads the set's source. access has the hub, if there is one.
func (f *crdsetFlags) load(ctx context.Context, cmd *cobra.Command, set *setfile.Set, access setfile.Access) (*source.Content, error) {
	access.Root, access.StandIn, access.StandInFlag, access.Stdin = f.root, f.standIn, "--source", cmd.InOrStdin()
	content, err := set.Load(ctx, access)
	if err == nil {
		printRemarks(cmd, content)
	}
	return content, err
}

// clusterLabels returns the labels of clusters that no hub describes. They are not
// guessed: known is false if none were given and a patch depends on them.
func (f *crdsetFlags) clusterLabels(cmd *cobra.Command, bundle *manifest.Bundle) (given map[string]string, known bool, err error) {
	if given, err = labels.ConvertSelectorToLabelsMap(f.labels); err != nil {
		return nil, false, fmt.Errorf("--cluster-labels: %w", err)
	}
	return given, cmd.Flags().Changed("cluster-labels") || !slices.ContainsFunc(bundle.ClusterPatches(), func(patch v1alpha1.Patch) bool {
		return len(patch.ClusterSelector.MatchLabels)+len(patch.ClusterSelector.MatchExpressions) > 0
	}), nil
}

// firstGiven returns the first of the flags that the user has set, or "".
func firstGiven(cmd *cobra.Command, names ...string) string {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return names[i]
	}
	return ""
}

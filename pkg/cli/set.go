package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/setfile"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// setFlags describe a set. plan, affected and apply share them, so that all judge alike.
type setFlags struct {
	files  fileFlags
	crdset crdsetFlags
	policy policyFlags
	name   string
}

// delivery is a set, and the clusters that it is for.
type delivery struct {
	set crdsync.Set
	reach
}

// on returns the set as one cluster gets it: with the patches that its labels choose.
func (d delivery) on(target contexts.Target) (set crdsync.Set, err error) {
	set = d.set
	set.Bundle, err = set.Bundle.For(target.Labels)
	return set, err
}

func (f *setFlags) addTo(cmd *cobra.Command) {
	f.files.addTo(cmd)
	f.crdset.addTo(cmd)
	f.policy.addTo(cmd)
	f.policy.addClusterPoliciesTo(cmd)
	cmd.Flags().StringVar(&f.name, "set", "default", "name of the set that the CRDs belong to; with --crdset, which of the file's sets")
}

// open checks the flags, and returns the set of --crdset, if that was given.
func (f *setFlags) open(cmd *cobra.Command) (*setfile.Set, error) {
	if err := hubclient.ValidateSetName(f.name); err != nil {
		return nil, fmt.Errorf("--set: %w", err)
	}
	return f.crdset.open(cmd)
}

// of returns the content as the set of a CRDSet, or of the flags alone if that is nil.
func (f *setFlags) of(crdset *v1alpha1.CRDSet, content *source.Content) crdsync.Set {
	set := crdsync.Set{Name: f.name, Bundle: content.Bundle, Origin: content.Origin, ChangeCause: content.ChangeCause}
	if crdset != nil {
		spec := crdset.Spec
		set.Name, set.Policy, set.Waivers, set.StatusGate, set.Cutover = crdset.Name, spec.Policy, spec.Waivers, spec.StatusGate, &spec.Cutover
		set.Rollback = spec.PinnedRevision == content.Bundle.Digest()
	}
	set.Policy, set.Waivers = f.policy.over(set.Policy, set.Waivers)
	return set
}

// forContexts returns the files of -f, or else the set in a file, for the user's own contexts.
func (f *setFlags) forContexts(ctx context.Context, cmd *cobra.Command, inFile *setfile.Set, chosen *contextFlags) (delivery, error) {
	if inFile == nil {
		content, err := f.files.load(cmd)
		if err != nil {
			return delivery{}, err
		}
		targets, err := chosen.choice().Targets()
		return delivery{f.of(nil, content), reach{targets: targets}}, err
	}

	content, err := f.crdset.load(ctx, cmd, inFile, setfile.Access{})
	if err != nil {
		return delivery{}, err
	}
	if pin := inFile.Spec.PinnedRevision; pin != "" && pin != content.Bundle.Digest() {
		return delivery{}, inFile.Fault("spec.pinnedRevision", errors.New("the set is pinned to another revision than its source holds, which only its hub has; use the hub, or take the pin out"))
	}
	labels, known, err := f.crdset.clusterLabels(cmd, content.Bundle)
	if err != nil {
		return delivery{}, err
	} else if !known {
		return delivery{}, inFile.Fault("spec.patches", errors.New("a patch has a clusterSelector, and a context has no labels; give them with --cluster-labels, or '' for none"))
	}
	targets, err := chosen.choice().Targets()
	for i := range targets {
		targets[i].Labels = labels
	}
	return delivery{f.of(inFile.CRDSet, content), reach{targets: targets}}, err
}

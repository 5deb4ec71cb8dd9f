package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
)

// setFlags describe a set. plan and apply share them, so that both judge alike.
type setFlags struct {
	files  fileFlags
	policy policyFlags
	name   string
}

func (f *setFlags) addTo(cmd *cobra.Command) {
	f.files.addTo(cmd)
	f.policy.addTo(cmd)
	f.policy.addClusterPoliciesTo(cmd)
	cmd.Flags().StringVar(&f.name, "set", "default", "name of the set that the CRDs belong to")
}

func (f *setFlags) load(cmd *cobra.Command) (crdsync.Set, error) {
	if err := hubclient.ValidateSetName(f.name); err != nil {
		return crdsync.Set{}, fmt.Errorf("--set: %w", err)
	}
	content, err := f.files.load(cmd)
	if err != nil {
		return crdsync.Set{}, err
	}
	set := crdsync.Set{Name: f.name, Bundle: content.Bundle, Origin: content.Origin, ChangeCause: content.ChangeCause}
	set.Policy, set.Waivers = f.policy.over(v1alpha1.Policy{}, nil)
	return set, nil
}

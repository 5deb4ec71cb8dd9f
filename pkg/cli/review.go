package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/setfile"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// reviewFlags say what plan and affected judge, and where. They are the same, so that
// both find the same.
type reviewFlags struct {
	set      setFlags
	contexts contextFlags
	members  memberFlags
	timeout  timeoutFlag
}

func (f *reviewFlags) addTo(cmd *cobra.Command) {
	f.set.addTo(cmd)
	f.contexts.addManyTo(cmd)
	f.members.addTo(cmd)
	f.timeout.addTo(cmd, shortTimeout)
	cmd.MarkFlagsMutuallyExclusive("selector", "cluster-labels")
}

func (f *reviewFlags) resolve(ctx context.Context, cmd *cobra.Command) (delivery, error) {
	if err := f.members.validate(cmd); err != nil {
		return delivery{}, err
	}
	inFile, err := f.set.open(cmd)
	if err != nil {
		return delivery{}, err
	}
	withHub := f.members.chosen(cmd)
	if inFile != nil && !withHub {
		// Planning for the hub's own cluster would pass any release.
		if withHub, err = f.contexts.isHub(ctx); err != nil {
			return delivery{}, err
		}
	}
	if !withHub {
		return f.set.forContexts(ctx, cmd, inFile, &f.contexts)
	}
	hub, err := f.members.hub(&f.contexts)
	if err != nil {
		return delivery{}, err
	}
	if inFile != nil {
		return f.fileOnHub(ctx, cmd, hub, inFile)
	}
	return f.filesOnHub(ctx, cmd, hub)
}

// filesOnHub takes the files of -f for what the source of the hub's set will hold.
func (f *reviewFlags) filesOnHub(ctx context.Context, cmd *cobra.Command, hub *hubclient.Client) (_ delivery, err error) {
	var onHub *v1alpha1.CRDSet
	if cmd.Flags().Changed("set") {
		if onHub, err = hub.Set(ctx, f.set.name); errors.Is(err, hubclient.NoSetError(f.set.name)) {
			printNote(cmd, "the hub has no set %s, so the flags alone give the policy", f.set.name)
		} else if err != nil {
			return delivery{}, err
		}
	}
	f.set.files.like = onHub
	content, err := f.set.files.load(cmd)
	if err != nil {
		return delivery{}, err
	}
	chosen, err := f.members.reach(ctx, cmd, hub)
	return delivery{f.set.of(onHub, content), chosen}, err
}

func (f *reviewFlags) fileOnHub(ctx context.Context, cmd *cobra.Command, hub *hubclient.Client, inFile *setfile.Set) (delivery, error) {
	if cmd.Flags().Changed("cluster-labels") {
		return delivery{}, errors.New("--cluster-labels is for contexts, but this one is a hub, which knows its members' labels")
	}
	if pin := inFile.Spec.PinnedRevision; pin != "" {
		onHub, err := hub.Set(ctx, inFile.Name)
		if err != nil {
			return delivery{}, inFile.Fault("spec.pinnedRevision", err)
		}
		printNote(cmd, "set %s is pinned, so this is about the revision that the hub has stored, and not its source", inFile.Name)
		onHub.Spec = inFile.Spec
		return f.stored(ctx, cmd, hub, onHub)
	}
	reader, err := hub.Reader()
	if err != nil {
		return delivery{}, err
	}
	content, err := f.set.crdset.load(ctx, cmd, inFile, setfile.Access{Hub: reader, Namespace: f.members.secrets.Namespace})
	if err != nil {
		return delivery{}, err
	}
	return f.toMembers(ctx, cmd, hub, inFile.CRDSet, content)
}

// stored returns the revision that a set of the hub is to have.
func (f *reviewFlags) stored(ctx context.Context, cmd *cobra.Command, hub *hubclient.Client, set *v1alpha1.CRDSet) (delivery, error) {
	bundle, err := hub.Stored(ctx, f.members.secrets.Namespace, set)
	if err != nil {
		return delivery{}, err
	}
	return f.toMembers(ctx, cmd, hub, set, &source.Content{Bundle: bundle})
}

// toMembers is for the members that both the set and any --selector select.
func (f *reviewFlags) toMembers(ctx context.Context, cmd *cobra.Command, hub *hubclient.Client, set *v1alpha1.CRDSet, content *source.Content) (delivery, error) {
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.ClusterSelector)
	if err != nil {
		return delivery{}, fmt.Errorf("the clusterSelector of set %s: %w", set.Name, err)
	}
	narrower, err := labels.ParseToRequirements(f.members.selector)
	if err != nil {
		return delivery{}, fmt.Errorf("--selector: %w", err)
	}
	members := f.members
	members.selector = selector.Add(narrower...).String()
	chosen, err := members.reach(ctx, cmd, hub)
	return delivery{f.set.of(set, content), chosen}, err
}

// isHub reports whether one context is chosen, and is a hub with members.
func (f *contextFlags) isHub(ctx context.Context) (bool, error) {
	if f.all || len(f.contexts) > 1 {
		return false, nil
	}
	hub, err := f.hub()
	if err != nil {
		return false, err
	}
	return hub.HasMembers(ctx)
}

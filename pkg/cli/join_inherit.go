package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/join"
)

// inherit fills in the flags that were not given from the last join, if this one adds
// groups or changes the member's kind. Neither should cost the member a set or a right.
func (r *joinRun) inherit(ctx context.Context, cmd *cobra.Command, membership join.Membership) error {
	kinds, err := membership.Kinds(ctx)
	if err != nil {
		return err
	}
	given := cmd.Flags().Changed
	adding := given("add-groups")
	if adding && !given("agent") {
		r.agent.wanted = slices.Contains(kinds, join.Agent)
	}
	same, other := join.Direct, join.Agent
	if r.agent.wanted {
		same, other = other, same
	}
	from := same
	if slices.Contains(kinds, other) {
		from = other
	} else if !adding {
		return nil
	}

	last, err := membership.Terms(ctx, from, func(joinedFrom string) (*rest.Config, error) {
		if r.memberContext = cmp.Or(r.memberContext, joinedFrom); r.memberContext == "" {
			return nil, fmt.Errorf("%s has joined with no context; give --member-context", membership.Name)
		}
		return r.memberConfig(r.memberContext)
	})
	if errors.Is(err, join.ErrNotJoined) {
		return fmt.Errorf("%s was not registered by join; join it with --member-context and --groups, or give its own account list, watch and patch in those groups", membership.Name)
	} else if err != nil {
		return err
	}
	maps.Copy(last.Labels, r.labels)
	r.labels = last.Labels
	if !given("groups") {
		r.rights.Groups = slices.Concat(last.Groups, r.addGroups)
	}
	if !given("allow-delete") {
		r.rights.Delete = last.Delete
	}
	if !given("publish-namespaces") {
		r.rights.Publish = last.Publish
	}
	if !given("token-life") {
		r.tokenLife = last.TokenLife
	}
	if from == same {
		r.kept, r.agent.image = last.Endpoint, cmp.Or(r.agent.image, last.Image)
		if from == join.Agent && last.Image == "" {
			return fmt.Errorf("join did not install the agent of %s; add the groups to the chart's agent.groups", membership.Name)
		}
	}
	return r.agent.validate(cmd, membership.Name)
}

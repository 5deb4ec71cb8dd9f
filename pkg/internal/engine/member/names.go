package member

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
)

// checkNames blocks the CRDs that ask for a name which another CRD has.
func (p *pass) checkNames(ctx context.Context) {
	var claimants []*task
	groups := map[string]plan.GroupNames{}
	for _, t := range p.tasks {
		if t.err == nil && t.decision.ClaimsNames && !t.decision.Blocked() {
			claimants = append(claimants, t)
			groups[t.desired.Object().Spec.Group] = plan.GroupNames{}
		}
	}
	if len(claimants) == 0 {
		return
	}
	err := p.collectNames(ctx, groups)
	for _, t := range claimants {
		if t.err = err; err != nil {
			continue
		}
		if collision := groups[t.desired.Object().Spec.Group].Collision(t.desired.Name()); collision != "" {
			t.decision.Weigh(p.Set, plan.Blocker(t.desired, v1alpha1.RuleConflict, collision))
		}
	}
}

// collectNames fills in the names that each group will hold after the revision.
func (p *pass) collectNames(ctx context.Context, groups map[string]plan.GroupNames) error {
	for _, crd := range p.Bundle.CRDs() {
		if names, ok := groups[crd.Object().Spec.Group]; ok {
			names[crd.Name()] = crd.Object().Spec.Names
		}
	}
	var neighbours []string
	_, err := metawatch.List(ctx, p.member.CRDMetadata(), "", func(crd *metav1.ObjectMeta) {
		if _, group, _ := strings.Cut(crd.Name, "."); groups[group] != nil && p.Bundle.Get(crd.Name) == nil {
			neighbours = append(neighbours, crd.Name)
		}
	})
	if err != nil {
		return fmt.Errorf("listing CRDs to check for name collisions: %w", err)
	}
	for _, name := range neighbours {
		crd, err := p.member.read(ctx, name)
		if err != nil {
			return fmt.Errorf("checking %s for name collisions: %w", name, err)
		}
		if crd != nil {
			groups[crd.Spec.Group][name] = crd.Status.AcceptedNames
		}
	}
	return nil
}

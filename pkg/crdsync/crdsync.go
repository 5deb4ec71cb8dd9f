// Package crdsync brings a set of CustomResourceDefinitions to one cluster. It
// is the engine of the crdfleet hub and command line, as a library.
package crdsync

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// DefaultMigrationSettle is a little longer than an API server lets a request live.
const DefaultMigrationSettle = 65 * time.Second

// Set is a revision of CRDs that go to a cluster together or not at all.
type Set struct {
	// Name becomes the CRDs' crdfleet.io/set label.
	Name string
	// Bundle holds the CRDs.
	Bundle *manifest.Bundle
	// Origin and ChangeCause are noted on the CRDs that the revision changes.
	Origin, ChangeCause string
	// Version, if set, is the semantic version of the release that the CRDs come
	// with. A CRD that a later version has written is then left as it is.
	Version string
	// Policy says how careful to be. The zero value has the defaults of a CRDSet.
	// Deletion is for hubs: this package never deletes a CRD.
	Policy v1alpha1.Policy
	// Waivers let findings through.
	Waivers []v1alpha1.Waiver
	// StatusGate, if set, holds the status subresource back until a controller has rolled out.
	StatusGate *v1alpha1.StatusGate
	// Cutover, if set, says when a conversion leaves Hold, and how fast. Without it
	// Apply goes straight through.
	Cutover *v1alpha1.Cutover
	// Rollback says that the revision is meant to be an earlier one, as a set's pinned
	// revision is. Going back is then no Downgrade finding.
	Rollback bool
	// Samples is the number of each CRD's objects that Plan shows before and after a conversion.
	Samples int
	// MigrationSettle is how long to wait for requests in flight before a version
	// or a field goes. Zero means DefaultMigrationSettle. Less is safe only if the
	// API servers' --request-timeout is shorter still.
	MigrationSettle time.Duration
}

func (s Set) request() (member.Request, error) {
	if s.Bundle == nil {
		return member.Request{}, errors.New("the set has no bundle")
	}
	if problems := validation.IsDNS1123Subdomain(s.Name); len(problems) > 0 || len(s.Name) > validation.LabelValueMaxLength {
		return member.Request{}, fmt.Errorf("set name %q: %s", s.Name, strings.Join(append(problems, "it may have at most 63 characters"), "; "))
	}
	err := errors.Join(
		oneOf("upgrade policy", s.Policy.Upgrade, v1alpha1.UpgradeSafe, v1alpha1.UpgradeStrict),
		oneOf("adoption policy", s.Policy.Adoption, v1alpha1.AdoptionIfUnowned, v1alpha1.AdoptionNever, v1alpha1.AdoptionAlways),
		oneOf("migration policy", s.Policy.Migration, v1alpha1.MigrationAuto, v1alpha1.MigrationOnRemoval, v1alpha1.MigrationNever),
		oneOf("protect policy", s.Policy.Protect, v1alpha1.ProtectDelete, v1alpha1.ProtectAll, v1alpha1.ProtectNone),
	)
	if s.StatusGate != nil {
		err = errors.Join(err, oneOf("status gate kind", cmp.Or(s.StatusGate.Kind, `""`), "Deployment", "StatefulSet", "DaemonSet"))
	}
	cutover := *cmp.Or(s.Cutover, &v1alpha1.Cutover{Immediate: true})
	if cutover.Workload != nil {
		err = errors.Join(err, oneOf("cut-over workload kind", cmp.Or(cutover.Workload.Kind, `""`), "Deployment", "StatefulSet", "DaemonSet"))
	}
	if cutover.Rate < 0 {
		err = errors.Join(err, errors.New("the cut-over's rate may not be negative"))
	}
	release, malformed := version.ParseSemantic(s.Version)
	if s.Version != "" && malformed != nil {
		err = errors.Join(err, fmt.Errorf("version %q is not a semantic version such as v1.2.3", s.Version))
	}
	if s.MigrationSettle < 0 {
		err = errors.Join(err, errors.New("the settling time may not be negative"))
	}
	if err != nil {
		return member.Request{}, err
	}
	return member.Request{
		Bundle: s.Bundle,
		Set: plan.Set{
			Contender: ownership.Contender{Set: s.Name}, Policy: s.Policy, Waivers: s.Waivers, StatusGate: s.StatusGate, Cutover: cutover,
			Origin: s.Origin, ChangeCause: s.ChangeCause, Version: release, Rollback: s.Rollback,
			Settle: cmp.Or(s.MigrationSettle, DefaultMigrationSettle),
		},
	}, nil
}

// oneOf refuses a misspelt policy, which would otherwise act as the default.
func oneOf[T ~string](what string, value T, allowed ...T) error {
	if value != "" && !slices.Contains(allowed, value) {
		return fmt.Errorf("%s %q is not one of %v", what, value, allowed)
	}
	return nil
}

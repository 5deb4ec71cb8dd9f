package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

var (
	errWrongState = errors.New("a member is not in the state that it should be in")
	errHarmed     = errors.New("a harmful commit was applied")
)

// harm is the oracle. It names the rule that a version breaks for the objects
// that the member began with, if any, and shares no code with the hub's check.
func (m *member) harm(version apiextensionsv1.CustomResourceDefinitionVersion) v1alpha1.Rule {
	field, known := version.Schema.OpenAPIV3Schema.Properties["spec"].Properties[m.field]
	for _, value := range m.values {
		if !known {
			return v1alpha1.RuleDataLoss
		}
		if field.MaxLength != nil && int64(len(value)) > *field.MaxLength {
			return v1alpha1.RuleInvalidObjects
		}
	}
	return ""
}

// verdicts holds once every member has the newest commit, waits in Hold as it was
// told to, or is blocked from it for a reason that the oracle gives.
func (f *fleet) verdicts() error {
	for _, m := range f.members {
		if err := f.verdict(m); err != nil {
			return err
		}
	}
	return f.unharmed()
}

func (f *fleet) verdict(m *member) error {
	want := f.release.crd(f.group)
	if rule := m.harm(want.Spec.Versions[0]); rule != "" {
		return f.blocked(m, rule, m.field)
	}
	// Later edits may have replaced all those in the new shape, so a block is not required
	// here. If one is missing where it was needed, the painter objects.
	if f.release.shape == colour && f.release.rule == "" && m.writer.painter.tinted.Load() && f.blocked(m, v1alpha1.RuleDataLoss, string(tint)) == nil {
		return nil
	}
	if f.holding && f.reached(m, v1alpha1.StateHeld) == nil && f.entry(m).CRDs.AwaitingCutover == 1 {
		return nil
	}
	if err := f.reached(m, v1alpha1.StateSynced); err != nil {
		return err
	}
	if live := m.crd(f.t); !equality.Semantic.DeepEqual(live.Spec.Versions, want.Spec.Versions) || len(live.Status.StoredVersions) != 1 {
		return fmt.Errorf("%w: %s is Synced, but has %+v and stores %v", errWrongState, m.field, live.Spec.Versions, live.Status.StoredVersions)
	}
	return nil
}

// blocked holds while a rule keeps the newest commit from the member, for a field of the spec.
func (f *fleet) blocked(m *member, rule v1alpha1.Rule, field string) error {
	if err := f.reached(m, v1alpha1.StateBlocked); err != nil {
		return err
	}
	entry := f.entry(m)
	if len(entry.Attention) != 1 || !slices.ContainsFunc(entry.Attention[0].Findings, func(finding v1alpha1.Finding) bool {
		return finding.Rule == rule && finding.Severity == v1alpha1.SeverityBlocker && finding.Path == ".spec."+field
	}) {
		return fmt.Errorf("%w: %s is not blocked by %s: %+v", errWrongState, m.field, rule, entry)
	}
	return nil
}

// unharmed holds as long as no harmful commit has reached a member. The next commit
// would take that back, so it has to be asked after every round.
func (f *fleet) unharmed() error {
	for _, m := range f.members {
		for _, version := range m.crd(f.t).Spec.Versions {
			if rule := m.harm(version); rule != "" {
				return fmt.Errorf("%w: %s has a %s with %s", errHarmed, m.field, version.Name, rule)
			}
		}
	}
	return nil
}

// reached holds while the hub reports a state for the member at the newest commit.
func (f *fleet) reached(m *member, state v1alpha1.State) error {
	set := &v1alpha1.CRDSet{}
	if err := f.home.Client.Get(f.t.Context(), client.ObjectKey{Name: f.name}, set); err != nil {
		return err
	}
	revision := set.Status.Revision
	if revision == nil || !strings.Contains(revision.Origin, f.head[:7]) {
		return fmt.Errorf("the set is not at %s: %+v", f.head, set.Status)
	}
	if entry := f.entry(m); entry.Revision != revision.Digest || entry.State != state {
		return fmt.Errorf("%w: want %s %s at %s, have %+v", errWrongState, m.field, state, revision.Digest, entry)
	}
	return nil
}

// entry returns what the hub reports for the member, which may be nothing yet.
func (f *fleet) entry(m *member) v1alpha1.SetStatus {
	cluster := &v1alpha1.ManagedCluster{}
	must(f.t, client.IgnoreNotFound(f.home.Client.Get(f.t.Context(), client.ObjectKey{Name: m.field}, cluster)))
	if entry := cluster.Status.Set(f.name); entry != nil {
		return *entry
	}
	return v1alpha1.SetStatus{}
}

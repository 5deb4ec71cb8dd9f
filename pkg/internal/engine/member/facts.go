package member

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/migrate"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

// clockSkew is how far the clocks of one cluster's API servers may differ.
const clockSkew = time.Minute

// gatherFacts finds out what the route to the revision depends on. For most
// updates that is nothing, and costs no request.
func (p *pass) gatherFacts(ctx context.Context, t *task, in plan.Input) (plan.Facts, error) {
	if in.Live == nil {
		return plan.Facts{}, nil
	}
	j, needs := &t.memory.journey, plan.Needs(in)
	if j.saw(in.Live.UID, t.desired.Digest(), in.Live.Generation) && needs.Quiet && p.member.longQuiet(ctx, in.Live, p.Settle) {
		j.since = j.since.Add(-p.Settle)
	}
	facts := j.facts
	facts.Quiet = j.untilQuiet(p.Settle) <= 0
	if needs.Gate {
		facts.GateWait = p.gateWait(ctx)
	}
	if len(needs.Named) > 0 {
		var err error
		if facts.Named, err = p.member.namedVersions(ctx, in.Live, needs.Named); err != nil {
			if p.Policy.Migration == v1alpha1.MigrationNever {
				return facts, fmt.Errorf("looking for %s in managedFields: %w", strings.Join(needs.Named, ", "), err)
			}
			// The bridge is safe whatever the objects say, and its job meets the error again.
			facts.Named = needs.Named
		}
	}
	return facts, nil
}

// longQuiet reports whether the CRD itself proves that its versions have not
// changed for the settling time.
func (m *Member) longQuiet(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, settle time.Duration) bool {
	if crd.Generation == 1 {
		return true
	}
	// Whoever last changed spec.versions, which is atomic, owns it since.
	var changed time.Time
	for _, entry := range crd.ManagedFields {
		if entry.FieldsV1 != nil && entry.Time != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:versions"`) && entry.Time.After(changed) {
			changed = entry.Time.Time
		}
	}
	if changed.IsZero() {
		return false
	}
	now, err := m.clock(ctx)
	return err == nil && now.Sub(changed) > settle+clockSkew
}

// clock returns the server's time, the only one that its timestamps compare with.
func (m *Member) clock(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.raw.Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	resp, err := m.http.Do(req)
	if err != nil {
		return time.Time{}, err
	}
	_ = resp.Body.Close()
	return http.ParseTime(resp.Header.Get("Date"))
}

// namedVersions returns those of versions that any object's managedFields name.
func (m *Member) namedVersions(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, versions []string) ([]string, error) {
	through, err := plan.ReadVersion(crd)
	if err != nil {
		return nil, err
	}
	var named []string
	err = m.objectsOf(crd).EachMetadata(ctx, through, func(obj *metav1.PartialObjectMetadata) error {
		for _, version := range versions {
			if !slices.Contains(named, version) && migrate.Names(obj.ManagedFields, version) {
				named = append(named, version)
			}
		}
		return nil
	})
	slices.Sort(named)
	return named, err
}

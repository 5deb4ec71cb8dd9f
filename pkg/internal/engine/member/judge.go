package member

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// judge compares the schemas, and reads objects only where that leaves doubt.
func (m *Member) judge(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition, desired *manifest.CRD, ask plan.AskJudgement) (*plan.Judgement, error) {
	comparison := compare(ask.Old, ask.New)
	check := comparison.NewCheck()
	if comparison.NeedsServerVersion() {
		// If the server does not say, the check assumes the strictest.
		if version, err := m.version(ctx); err == nil {
			check.OnServer(version)
		}
	}
	// A CRD that has never been served has no objects.
	if apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established) {
		m.readObjects(ctx, live, ask, comparison, check)
	}
	findings := check.Findings()
	for i, f := range findings {
		// An ID is the same on every cluster, whatever this one supports.
		findings[i].ID = compat.NewFinding(desired, f.Rule, f.Severity, f.Version, f.Path, "").ID
	}
	return &plan.Judgement{Findings: findings}, ctx.Err()
}

func (m *Member) readObjects(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition, ask plan.AskJudgement, comparison *compat.Comparison, check *compat.Check) {
	unreadable := func(version string, err error) {
		if err != nil {
			check.Unreadable(version, err.Error())
		}
	}
	if comparison.NeedsMetadata() && !ask.FieldsOnly {
		unreadable("", m.eachMetadata(ctx, live, func(obj *metav1.ObjectMeta) { check.AddMetadata(obj) }))
	}
	for _, version := range comparison.VersionsToRead() {
		switch {
		case apihelpers.HasServedCRDVersion(live, version):
			unreadable(version, m.objectsOf(live).Each(ctx, version, func(obj *unstructured.Unstructured) error {
				check.Add(obj)
				return nil
			}))
		case slices.Contains(ask.Later, version):
		case slices.Contains(live.Status.StoredVersions, version):
			if census := m.census(ctx, live, nil); census.Err != nil || census.Objects > 0 {
				check.Unreadable(version, fmt.Sprintf("objects may be stored as %s, which is not served", version))
			}
		}
	}
}

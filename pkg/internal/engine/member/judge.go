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
)

// judge compares the schemas, and reads objects only where that leaves doubt.
func (p *pass) judge(ctx context.Context, t *task, live *apiextensionsv1.CustomResourceDefinition, ask plan.AskJudgement) (*plan.Judgement, error) {
	f := t.follower()
	if !ask.Recent || f == nil {
		return p.judgeAnew(ctx, t, live, ask)
	}
	return f.judgement(func() (*plan.Judgement, error) { return p.judgeAnew(ctx, t, live, ask) })
}

func (p *pass) judgeAnew(ctx context.Context, t *task, live *apiextensionsv1.CustomResourceDefinition, ask plan.AskJudgement) (*plan.Judgement, error) {
	m, comparison := p.member, compare(ask.Old, ask.New)
	var s *surveyor
	if ask.Conversion != nil {
		var err error
		if s, err = p.newSurveyor(live, *ask.Conversion); err != nil {
			return nil, err
		}
		comparison = comparison.Converting()
	}
	check := comparison.NewCheck()
	if s != nil {
		check.AfterConversion(s.converted)
	}
	if comparison.NeedsServerVersion() {
		// If the server does not say, the check assumes the strictest.
		if version, err := m.version(ctx); err == nil {
			check.OnServer(version)
		}
	}
	// A CRD that has never been served has no objects.
	if apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established) {
		m.readObjects(ctx, live, ask, comparison, check, s)
	}
	findings := check.Findings()
	if p.Trace != nil {
		t.check = check
	}
	for i, f := range findings {
		// An ID is the same on every cluster, whatever this one supports.
		findings[i].ID = compat.NewFinding(t.desired, f.Rule, f.Severity, f.Version, f.Path, "").ID
	}
	judgement := &plan.Judgement{Findings: findings}
	if s != nil {
		judgement.Survey = p.conclude(ctx, t, s)
	}
	return judgement, ctx.Err()
}

func (m *Member) readObjects(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition, ask plan.AskJudgement, comparison *compat.Comparison, check *compat.Check, s *surveyor) {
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
			surveys := s != nil && version == s.version
			err := m.objectsOf(live).Each(ctx, version, func(obj *unstructured.Unstructured) error {
				if surveys {
					s.add(obj)
				}
				check.Add(obj)
				return nil
			})
			if unreadable(version, err); surveys {
				s.complete, s.survey.Err = true, err
			}
		case slices.Contains(ask.Later, version):
		case slices.Contains(live.Status.StoredVersions, version):
			if census := m.census(ctx, live, plan.AskCensus{}); census.Err != nil || census.Objects > 0 {
				check.Unreadable(version, fmt.Sprintf("objects may be stored as %s, which is not served; serve it again until they have moved", version))
			}
		}
	}
}

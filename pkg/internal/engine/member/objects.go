package member

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

func (m *Member) objectsOf(crd *apiextensionsv1.CustomResourceDefinition) objects.Kind {
	return objects.Kind{
		Resource: schema.GroupResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural},
		Dynamic:  m.dynamic, Metadata: m.metadata,
	}
}

// judgeObjects compares the schemas, and reads objects only where that leaves doubt.
func (p *pass) judgeObjects(ctx context.Context, in plan.Input, job plan.Job) ([]v1alpha1.Finding, error) {
	supported, err := plan.Supported(in)
	if err != nil {
		return nil, err
	}
	comparison := plan.Compare(plan.Baseline(in), supported)
	check := comparison.NewCheck()
	if comparison.NeedsServerVersion() {
		// If the server does not say, the check assumes the strictest.
		if version, err := p.member.version(ctx); err == nil {
			check.OnServer(version)
		}
	}
	// A CRD that has never been served has no objects.
	if apihelpers.IsCRDConditionTrue(in.Live, apiextensionsv1.Established) {
		p.readObjects(ctx, in.Live, job, comparison, check)
	}
	findings := check.Findings()
	for i, f := range findings {
		// An ID is the same on every cluster, whatever this one supports.
		findings[i].ID = compat.NewFinding(in.Desired, f.Rule, f.Severity, f.Version, f.Path, "").ID
	}
	return findings, ctx.Err()
}

func (p *pass) readObjects(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition, job plan.Job, comparison *compat.Comparison, check *compat.Check) {
	kind := p.member.objectsOf(live)
	unreadable := func(version string, err error) {
		if err != nil {
			check.Unreadable(version, err.Error())
		}
	}
	if comparison.NeedsMetadata() {
		unreadable("", census(ctx, kind, live, check))
	}
	for _, version := range comparison.VersionsToRead() {
		switch {
		case apihelpers.HasServedCRDVersion(live, version):
			unreadable(version, kind.Each(ctx, version, func(obj *unstructured.Unstructured) error {
				check.Add(obj)
				return nil
			}))
		case slices.Contains(job.Judge, version):
			// The bridge serves it, and each object is judged before it is rewritten.
		case slices.Contains(live.Status.StoredVersions, version):
			if count, err := countObjects(ctx, kind, live); err != nil || count > 0 {
				check.Unreadable(version, fmt.Sprintf("objects may be stored as %s, which is not served", version))
			}
		}
	}
}

func census(ctx context.Context, kind objects.Kind, live *apiextensionsv1.CustomResourceDefinition, check *compat.Check) error {
	version, err := plan.ReadVersion(live)
	if err != nil {
		return err
	}
	return kind.EachMetadata(ctx, version, func(obj *metav1.PartialObjectMetadata) error {
		check.AddMetadata(&obj.ObjectMeta)
		return nil
	})
}

func countObjects(ctx context.Context, kind objects.Kind, live *apiextensionsv1.CustomResourceDefinition) (int64, error) {
	version, err := plan.ReadVersion(live)
	if err != nil {
		return 0, err
	}
	return kind.Count(ctx, version)
}

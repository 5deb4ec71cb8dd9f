package member

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
)

// Trace asks for every object that a finding counts.
type Trace struct {
	ID string
	// Visit gets each one's namespace/name.
	Visit func(name string)
}

// trace goes over the objects again, with whatever counted them for the verdict.
func (p *pass) trace(ctx context.Context, t *task, live *apiextensionsv1.CustomResourceDefinition) error {
	if p.Trace == nil {
		return nil
	}
	i := slices.IndexFunc(t.verdict.Findings, func(f v1alpha1.Finding) bool { return f.ID == p.Trace.ID })
	if i < 0 {
		return nil
	}
	m, f, visit := p.member, t.verdict.Findings[i], p.Trace.Visit
	if f.Objects > int64(len(f.Examples)) {
		switch {
		case t.surveyor != nil && (f.Rule == v1alpha1.RuleConversion || f.Rule == v1alpha1.RuleConversionFailed):
			return t.surveyor.trace(ctx, f, visit)
		case f.Rule == v1alpha1.RuleVersionRemoved && f.Path != "": // The path is that of Helm's annotation.
			return m.eachMetadata(ctx, live, func(obj *metav1.ObjectMeta) {
				if release, version := helmUse(obj); release != "" && version == f.Version {
					visit(cache.MetaObjectToName(obj).String())
				}
			})
		case t.check != nil:
			if through, found := t.check.Trace(f, visit); found && through == "" {
				return m.eachMetadata(ctx, live, t.check.AddMetadata)
			} else if found {
				return m.objectsOf(live).Each(ctx, through, func(obj *unstructured.Unstructured) error {
					t.check.Add(obj)
					return nil
				})
			}
		}
	}
	for _, name := range f.Examples {
		visit(name)
	}
	// A stamp's record of a waived finding has no examples, and nothing is left to list.
	if len(f.Examples) > 0 && f.Objects > int64(len(f.Examples)) {
		return fmt.Errorf("only %d of %d objects can be named: a trial of the migration found them, and another would take a write to the CRD", len(f.Examples), f.Objects)
	}
	return nil
}

// trace names the objects that fail at a finding's path, or else those that change.
func (s *surveyor) trace(ctx context.Context, f v1alpha1.Finding, visit func(name string)) error {
	ofFailures := f.Rule == v1alpha1.RuleConversionFailed && f.Version == ""
	return s.kind.Each(ctx, s.version, func(obj *unstructured.Unstructured) error {
		forecast, err := s.converter.Forecast(obj.Object)
		failure, failed := errors.AsType[*conversion.Failure](err)
		if ofFailures && failed && string(failure.Path) == f.Path || !ofFailures && forecast.Changes {
			visit(cache.MetaObjectToName(obj).String())
		}
		return nil
	})
}

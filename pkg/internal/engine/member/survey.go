package member

import (
	"context"
	"errors"

	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Sample is one object before and after a conversion, without what a server keeps in its metadata.
type Sample struct {
	Name          string
	Before, After map[string]any
}

// surveyor works out what a conversion would do, from one object after another.
type surveyor struct {
	converter *conversion.Converter
	kind      objects.Kind
	// version is the one that objects are to be read through.
	version string
	// unreadable is set if there is none.
	unreadable error
	wanted     int

	survey  plan.Survey
	fired   map[int]int64
	undone  int64
	samples []Sample
	// complete says that every object has been added.
	complete bool
	// last is the latest object to be added, and forecast is for that.
	last     *unstructured.Unstructured
	forecast conversion.Forecast
}

func (p *pass) newSurveyor(live *apiextensionsv1.CustomResourceDefinition, c conversion.Conversion) (*surveyor, error) {
	s := &surveyor{kind: p.member.objectsOf(live), wanted: p.Samples, fired: map[int]int64{}}
	s.version, s.unreadable = plan.ReadVersion(live)
	var err error
	s.converter, err = c.Under(shape.Of(&live.Spec, s.version), plan.HasStatus(&live.Spec, s.version))
	return s, err
}

func (s *surveyor) add(obj *unstructured.Unstructured) {
	name := cache.MetaObjectToName(obj).String()
	forecast, err := s.converter.Forecast(obj.Object)
	if failure, failed := errors.AsType[*conversion.Failure](err); failed {
		s.survey.Failures = plan.NoteFailure(s.survey.Failures, name, failure)
	}
	if s.last, s.forecast = obj, forecast; !forecast.Changes {
		return
	}
	s.survey.Changing.Add(name)
	for _, rule := range forecast.Rules {
		s.fired[rule]++
	}
	if forecast.Undoes {
		s.undone++
	}
	for _, writer := range forecast.Writers {
		s.survey.Writers = excerpt.First(s.survey.Writers, excerpt.Text(writer, 60), 2*maxExamples)
	}
	if len(s.samples) < s.wanted {
		s.samples = append(s.samples, Sample{name, conversion.Plain(obj.Object), conversion.Plain(forecast.Final)})
	}
}

// converted returns an object as it is to be judged, or nil if it cannot be converted.
func (s *surveyor) converted(obj map[string]any) map[string]any {
	seen := unstructured.Unstructured{Object: obj}
	if s.last != nil && seen.GetUID() == s.last.GetUID() && seen.GetAPIVersion() == s.last.GetAPIVersion() {
		return s.forecast.Object
	}
	forecast, _ := s.converter.Forecast(obj)
	return forecast.Object
}

func (p *pass) survey(ctx context.Context, t *task, live *apiextensionsv1.CustomResourceDefinition, c conversion.Conversion) (*plan.Survey, error) {
	s, err := p.newSurveyor(live, c)
	if err != nil {
		return nil, err
	}
	return new(p.conclude(ctx, t, s)), ctx.Err()
}

// conclude returns the survey, for which it lists the objects unless a judgement has.
func (p *pass) conclude(ctx context.Context, t *task, s *surveyor) plan.Survey {
	if s.unreadable != nil {
		return plan.Survey{Err: s.unreadable}
	}
	if !s.complete {
		s.survey.Err = s.kind.Each(ctx, s.version, func(obj *unstructured.Unstructured) error {
			s.add(obj)
			return nil
		})
	}
	if p.Trace != nil {
		t.surveyor = s
	}
	t.rules, t.samples = nil, s.samples
	if len(s.converter.Undo) > 0 {
		t.rules = []RuleCount{{"put saved values back", s.undone}}
	}
	for _, rule := range s.converter.Rules {
		t.rules = append(t.rules, RuleCount{rule.String(), s.fired[rule.Number]})
	}

	lacks := func(verb string, resource schema.GroupResource, name string) bool {
		allowed, err := p.member.may(ctx, authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource, Name: name})
		return err == nil && !allowed
	}
	// Whoever may not write the CRD either is only looking, with other rights than apply will have.
	if s.survey.Changing.Objects > 0 && lacks("patch", s.kind.Resource, "") && (!p.ReadOnly || !lacks("update", crdResource.GroupResource(), t.name)) {
		s.survey.MayNotWrite, s.survey.Grant = s.kind.Resource.String(), s.kind.Grant
	}
	return s.survey
}

// RuleCount is the number of objects that one conversion rule changes.
type RuleCount struct {
	Rule    string
	Objects int64
}

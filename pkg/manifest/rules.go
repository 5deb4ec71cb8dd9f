package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	apiextensionshelpers "k8s.io/apiextensions-apiserver/pkg/apihelpers"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// ruleList is the rules of one CRD, and where they were given.
type ruleList struct {
	crd   string
	rules []v1alpha1.ConversionRule

	position string
	// file and lines are set for rules from a file. lines has, for each rule, the
	// line of each key, and under "" that of the rule itself.
	file  string
	lines []map[string]int
}

// Rules returns the rules that convert the CRD's objects, in a slice that the
// caller may change.
func (c *CRD) Rules() []v1alpha1.ConversionRule {
	if c.rules == nil {
		return nil
	}
	return slices.Clone(c.rules.rules)
}

// WithRules returns a bundle whose CRDs have these rules, checked as [Parse] checks
// those of a Conversion. It is an error to give a CRD other rules than it has already.
func (b *Bundle) WithRules(conversions ...v1alpha1.Conversion) (*Bundle, error) {
	lists := make([]*ruleList, len(conversions))
	for i, given := range conversions {
		lists[i] = &ruleList{crd: given.CRD, rules: slices.Clone(given.Rules), position: fmt.Sprintf("conversions[%d]", i)}
		if len(given.Rules) == 0 {
			return nil, lists[i].fault(errors.New("it has no rules"))
		}
	}
	bundle, err := b.attach(lists)
	if err != nil {
		return nil, err
	}
	return bundle.checked()
}

func (b *Bundle) checked() (*Bundle, error) {
	if err := b.CheckRules(); err != nil {
		return nil, err
	}
	return b, nil
}

// attach gives each CRD its rules. Those that have no CRD are left for CheckRules.
func (b *Bundle) attach(lists []*ruleList) (*Bundle, error) {
	crds, rest := b.CRDs(), b.leftovers
	rest.strays = slices.Clip(rest.strays)
	for _, list := range lists {
		var err error
		switch i := slices.Index(b.crds, b.Get(list.crd)); {
		case b.isFaulty(list.crd):
		case i < 0:
			rest.strays = append(rest.strays, list)
		case crds[i].rules == nil:
			crds[i], err = crds[i].withRules(list)
		case !slices.Equal(crds[i].rules.rules, list.rules):
			err = fmt.Errorf("%s has two different lists of rules, in %s and in %s; make one of them",
				list.crd, crds[i].rules.position, list.position)
		}
		if err != nil {
			return nil, err
		}
	}
	return newBundle(crds, rest)
}

// CheckRules finds the mistakes in a bundle's rules that need no object: a CRD that
// it lacks, an expression that does not compile, or a field that the storage version
// could not hold. [Parse] and [Bundle.WithRules] end with it. Call it after the last
// [Bundle.Patch], since a patch may add such a field or take one away. It begins
// with [Bundle.CheckCRDs].
func (b *Bundle) CheckRules() error {
	if err := b.CheckCRDs(); err != nil {
		return err
	}
	if len(b.strays) > 0 {
		return b.strays[0].fault(fmt.Errorf("there are rules for it, but no such CRD; name one of the source's, such as %s", b.crds[0].Name()))
	}
	for _, crd := range b.crds {
		if err := crd.checkRules(); err != nil {
			return crd.rules.fault(err)
		}
	}
	return nil
}

func (c *CRD) checkRules() error {
	if c.rules == nil {
		return nil
	}
	rules, err := conversion.Parse(c.rules.rules)
	if err != nil {
		return err
	}
	storage, _ := apiextensionshelpers.GetCRDStorageVersion(c.object) // validate has seen to it that there is one.
	return rules.Check(shape.Of(&c.object.Spec, storage))
}

// locate returns the line that err is about, or 0, and err with the CRD's name.
func (l *ruleList) locate(err error) (line int, named error) {
	if at, ok := errors.AsType[*conversion.RuleError](err); ok && l.lines != nil {
		line = cmp.Or(l.lines[at.Index][at.Key], l.lines[at.Index][""])
	}
	return line, fmt.Errorf("%s: %w", l.crd, err)
}

func (l *ruleList) fault(err error) error {
	line, named := l.locate(err)
	if line == 0 {
		return &yamltext.FileError{Place: l.position, Err: named}
	}
	return inFile(l.file, &lineError{line, named})
}

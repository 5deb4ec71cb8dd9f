package plan

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// ConversionPhase is how far a conversion has taken a CRD's objects. Each includes those before it.
type ConversionPhase int

// The phases. Rehearsed objects have come through the dry runs, and the others have
// reached the [conversion.Goal] of their name.
const (
	Unconverted ConversionPhase = iota
	Rehearsed
	Copied
	Cut
	Closed
)

// Convert takes every object to a goal.
type Convert struct {
	conversion.Conversion
	Goal conversion.Goal
	// All writes also the objects that do not change, to store the defaults that they show.
	All bool
	// Rate bounds the objects that change in a second, unless it is zero.
	Rate int32
	// judged says that the objects were judged for this very run, which has not waited since.
	judged bool
}

func (r route) convertStep(goal conversion.Goal) Convert {
	step := Convert{Conversion: r.conversion.Conversion, Goal: goal, Rate: r.Set.Cutover.Rate, judged: r.Progress.Converted == Copied}
	if goal == conversion.Copy && r.conversionStage() == Expand {
		_, step.All = shape.Undefault(shape.Of(&r.Live.Spec, r.from), step.Final, nil)
	}
	return step
}

// Risks implements [Step].
func (c Convert) Risks() Risk {
	switch {
	case c.Goal == conversion.Close:
		return Mangles | Races
	case c.Goal == conversion.Cut && !c.judged:
		return Mangles | Prunes
	}
	return Mangles
}

// After implements [Step].
func (c Convert) After(p Progress) Progress {
	p.Converted = map[conversion.Goal]ConversionPhase{conversion.Copy: Copied, conversion.Cut: Cut, conversion.Close: Closed}[c.Goal]
	return p
}

func (c Convert) String() string {
	switch c.Goal {
	case conversion.Copy:
		return "Copy: give each object its new fields, and keep the old"
	case conversion.Close:
		return "Fence: make a last sweep, which converts what has slipped in"
	}
	text := "Cut over: take the old fields out of each object, and hand the new ones to their owners"
	if c.Save {
		text = "Cut over: save each object's old values and take them out, and hand the new fields to their owners"
	}
	var inPlace []string
	for _, rule := range c.Rules {
		if rule.InPlace() {
			inPlace = append(inPlace, rule.String())
		}
	}
	if len(inPlace) > 0 {
		text += "; only now run " + excerpt.List(inPlace, 5) + ", since no object can serve both operators there"
	}
	return text
}

// TryConversion makes the writes of Copy and of the cut-over in dry runs.
type TryConversion struct{ Convert }

// Risks implements [Step].
func (TryConversion) Risks() Risk { return 0 }

// After implements [Step].
func (TryConversion) After(p Progress) Progress {
	p.Converted, p.Refused, p.Before = Rehearsed, nil, nil
	return p
}

func (TryConversion) String() string { return "Expand: try the objects' writes in dry runs" }

// Follow keeps the copies in step with their originals. It has no end of its own.
type Follow struct{ Convert }

func (r route) follow() Follow {
	step := Follow{r.convertStep(conversion.Copy)}
	step.Passing = false
	return step
}

// Risks implements [Step]. It prunes nothing itself, but people should hear during
// Hold what the cut-over would.
func (Follow) Risks() Risk { return Mangles | Prunes }

// After implements [Step].
func (Follow) After(p Progress) Progress { return p }

func (Follow) String() string {
	return fmt.Sprintf("%s: keep the new fields in step with the old, until the cut-over is let on", Hold)
}

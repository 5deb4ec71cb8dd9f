package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/test/harness"
)

// memberFields has, for each member, the field that only its objects set. So a
// release that harms one member is one that the other has to take.
var memberFields = []string{"east", "west"}

// The members, by their kind.
const direct, withAgent = 0, 1

// A release is the content of one commit.
type release struct {
	// version numbers the only API version.
	version int
	// extra numbers a field that no object sets.
	extra int
	// dropped is a field that is left out, and narrowed one that gets too short for its values.
	dropped, narrowed string
	// shape is the one that its widgets have, and rule leads there unless it is empty.
	shape shape
	rule  string
}

var firstRelease = release{version: 1, shape: colour}

func (r release) crd(group string) *apiextensionsv1.CustomResourceDefinition {
	crd := harness.CRD(group, "Widget", harness.WithVersions(fmt.Sprint("v", r.version)),
		harness.WithField(fmt.Sprint("extra", r.extra), "string"), harness.WithField(string(r.shape), "string"))
	spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
	spec["marks"] = apiextensionsv1.JSONSchemaProps{
		Type:                 "object",
		AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &apiextensionsv1.JSONSchemaProps{Type: "boolean"}},
	}
	for _, field := range memberFields {
		switch field {
		case r.dropped:
		case r.narrowed:
			spec[field] = apiextensionsv1.JSONSchemaProps{Type: "string", MaxLength: new(int64(1))}
		default:
			spec[field] = apiextensionsv1.JSONSchemaProps{Type: "string"}
		}
	}
	return crd
}

// A change leads from one release to the next, which also takes back any harm.
type change string

const (
	noChange      change = "no commit"
	harmless      change = "harmless commit"
	dropField     change = "drop a field"
	narrowField   change = "narrow a field"
	retire        change = "retire a version"
	retireLossily change = "retire a version and a field"
)

var changes = []change{noChange, noChange, harmless, dropField, narrowField, retire, retire, retireLossily}

func (r release) after(c change, field string) release {
	next := release{version: r.version, extra: r.extra + 1, shape: r.shape, rule: r.rule}
	switch c {
	case noChange:
		return r
	case dropField:
		next.dropped = field
	case narrowField:
		next.narrowed = field
	case retire:
		next.version++
	case retireLossily:
		next.version++
		next.dropped = field
	}
	return next
}

// A round is a commit, a lead, a fault that lasts a while, and a calm.
type round struct {
	change change
	step   step
	// patient says that it waits until the members have come to rest, and so overtakes nothing.
	patient bool
	release release
	fault   fault
	mishap  mishap
	// target indexes the members. One past them is the hub's own cluster.
	target            int
	lead, lasts, calm time.Duration
}

func (r round) String() string {
	return fmt.Sprintf("%s, %s %+v; after %v, %s (cluster %d, %v), %s", r.change, r.step, r.release, r.lead, r.fault, r.target, r.lasts, r.mishap)
}

func schedule(seed uint64, length time.Duration) []round {
	random := rand.New(rand.NewPCG(seed, 0))
	upTo := func(ms int) time.Duration { return time.Duration(random.IntN(ms)) * time.Millisecond }
	nextChange, nextFault, nextStep := deck(random, changes), deck(random, faults), course(random)
	nextMishap := deck(rand.New(rand.NewPCG(seed, 1)), mishaps)
	var rounds []round
	current := firstRelease
	for elapsed := time.Duration(0); elapsed < length; {
		r := round{change: nextChange(), step: nextStep(), fault: nextFault(), lead: upTo(1500), lasts: 300*time.Millisecond + upTo(1200), calm: upTo(2000)}
		current = current.after(r.change, memberFields[random.IntN(len(memberFields))]).taking(r.step)
		r.release, r.patient = current, r.step != noStep && r.step != convert && random.IntN(4) > 0
		// A new process forgets its leaks, so the last one has to live through some faults.
		if r.fault == killHub && elapsed > length/2 {
			r.fault = cut
		}
		if r.target = random.IntN(len(memberFields)); r.fault.ofNetwork() && random.IntN(4) == 0 {
			r.target = len(memberFields)
		}
		if r.mishap = nextMishap(); r.fault == rotate {
			r.target = direct // The hub holds no credentials for the other.
		}
		rounds = append(rounds, r)
		elapsed += r.lead + r.lasts + r.calm
	}
	return rounds
}

// deck deals every card before it repeats one, so that short runs have variety.
func deck[T any](random *rand.Rand, cards []T) func() T {
	var order []int
	return func() T {
		if len(order) == 0 {
			order = random.Perm(len(cards))
		}
		card := cards[order[0]]
		order = order[1:]
		return card
	}
}

func TestTheDefaultScheduleIsFixedAndHasEverything(t *testing.T) {
	rounds := schedule(defaultSeed, defaultDuration)
	if !slices.Equal(rounds, schedule(defaultSeed, defaultDuration)) {
		t.Error("one seed gave two schedules")
	}
	for _, c := range changes {
		if !slices.ContainsFunc(rounds, func(r round) bool { return r.change == c }) {
			t.Errorf("no round has %q", c)
		}
	}
	for _, s := range []step{convert, cutOver, rollBack} {
		if !slices.ContainsFunc(rounds, func(r round) bool { return r.step == s }) {
			t.Errorf("no round has %q", s)
		}
	}
	for _, f := range faults {
		if !slices.ContainsFunc(rounds, func(r round) bool { return r.fault == f }) {
			t.Errorf("no round has %q", f)
		}
	}
	for _, m := range mishaps {
		if !slices.ContainsFunc(rounds, func(r round) bool { return r.mishap == m }) {
			t.Errorf("no round has %q", m)
		}
	}
	if last := rounds[len(rounds)-1].release; last.dropped == "" {
		t.Errorf("the last release, %+v, drops no field, so no member has to end up blocked by one", last)
	}
}

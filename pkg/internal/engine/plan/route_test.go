package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

const never, onRemoval = v1alpha1.MigrationNever, v1alpha1.MigrationOnRemoval

func TestTheNextStageFollowsFromWhatTheClusterShows(t *testing.T) {
	named, tried, moved := &Census{Objects: 1, Named: []string{"v1"}}, Progress{Objects: Tried}, Progress{Objects: Moved}
	done := Progress{Objects: Cleared, Reowned: true}
	for name, tc := range map[string]struct {
		live, stored, desired string
		policy                v1alpha1.MigrationPolicy
		progress              Progress
		census                *Census
		quiet                 bool
		want                  string
	}{
		"a removal begins with a bridge":              {live: "*v1", stored: "v1", desired: "*v2", want: "*v2 v1: trial"},
		"a trial comes before the first sweep":        {live: "*v2 v1", stored: "v1 v2", desired: "*v2", progress: tried, want: "*v2 v1: rewrite"},
		"the first sweep closes the version":          {live: "*v2 v1", stored: "v1 v2", desired: "*v2", progress: moved, quiet: true, want: "*v2 -v1: finish"},
		"the last one waits for requests in flight":   {live: "*v2 -v1", stored: "v1 v2", desired: "*v2", progress: moved, want: "*v2 -v1: wait"},
		"a restart does not open it again":            {live: "*v2 -v1", stored: "v1 v2", desired: "*v2", progress: tried, quiet: true, want: "*v2 -v1: finish"},
		"once trimmed and quiet it goes":              {live: "*v2 -v1", stored: "v2", desired: "*v2", progress: done, quiet: true, want: "*v2: nothing"},
		"but not on the word of storedVersions":       {live: "*v2 -v1", stored: "v2", desired: "*v2", progress: tried, quiet: true, want: "*v2 -v1: finish"},
		"an empty list does not spare the wait":       {live: "*v2 v1", stored: "v2", desired: "*v2", progress: moved, census: &Census{}, want: "*v2 -v1: wait"},
		"managedFields are repaired first":            {live: "*v2 v1", stored: "v2", desired: "*v2 -v1", progress: tried, census: named, want: "*v2 v1: rewrite"},
		"a lossy version lends its fields":            {live: "*v2 -v1+", stored: "v1 v2", desired: "*v2", want: "*v2+! -v1+!: trial"},
		"and an old version borrows the new ones":     {live: "*v1", stored: "v1", desired: "*v2+", want: "*v2+ v1+: trial"},
		"a version that objects need is served":       {live: "*v2 -v1", stored: "v1 v2", desired: "*v2", progress: Progress{Objects: Tried, NeedsOld: true}, want: "*v2 v1: rewrite"},
		"and stays served through the last sweep":     {live: "*v2 v1", stored: "v1 v2", desired: "*v2", progress: Progress{Objects: Moved, NeedsOld: true}, quiet: true, want: "*v2 v1: finish"},
		"a webhook holds the switch":                  {live: "*v1", stored: "v1", desired: "*v2 v1 webhook", want: "v2 *v1 webhook: trywebhook"},
		"until it works":                              {live: "v2 *v1 webhook", stored: "v1", desired: "*v2 v1 webhook", progress: Progress{Webhook: WebhookWorks}, want: "v2 *v1 webhook: preview"},
		"and seems to lose nothing":                   {live: "v2 *v1 webhook", stored: "v1", desired: "*v2 v1 webhook", progress: Progress{Webhook: WebhookWorks, Objects: Previewed}, want: "*v2 v1 webhook: trial"},
		"a dropped webhook outlasts its objects":      {live: "*v2 v1+ webhook", stored: "v1 v2", desired: "*v2", progress: tried, want: "*v2 v1+ webhook: rewrite"},
		"Auto migrates what is merely left over":      {live: "*v2 v1", stored: "v1 v2", desired: "*v2 v1", progress: tried, quiet: true, want: "*v2 v1: finish"},
		"OnRemoval does not":                          {live: "*v1", stored: "v1", desired: "*v2 v1", policy: onRemoval, want: "*v2 v1: nothing"},
		"but does for a version that goes":            {live: "*v2 v1", stored: "v1 v2", desired: "*v2 -v1", policy: onRemoval, progress: tried, want: "*v2 v1: rewrite"},
		"Never blocks a stored version's removal":     {live: "*v1", stored: "v1", desired: "*v2", policy: never, want: "Rejected"},
		"and a named one's":                           {live: "*v2 v1", stored: "v2", desired: "*v2", policy: never, census: named, want: "Rejected"},
		"and cannot vouch for any other":              {live: "*v2 v1", stored: "v2", desired: "*v2", policy: never, want: "Unverified"},
		"unless there are no objects":                 {live: "*v2 v1", stored: "v2", desired: "*v2", policy: never, census: &Census{}, want: "*v2 -v1: wait"},
		"an unused version is simply left unserved":   {live: "*v2 v1", stored: "v2", desired: "*v2 -v1", progress: Progress{Reowned: true}, want: "*v2 -v1: nothing"},
		"objects that cannot be listed may name it":   {live: "*v2 v1", stored: "v2", desired: "*v2 -v1", census: &Census{Err: errors.New("forbidden")}, want: "*v2 v1: trial"},
		"a Helm release keeps its version served":     {live: "*v1", stored: "v1", desired: "*v2", census: &Census{Helm: map[string]HelmUse{"v1": {Releases: []string{"toys"}}}}, want: "*v2 v1: nothing"},
		"a field is fenced, however long it was calm": {live: "*v1+", stored: "v1", desired: "*v1", quiet: true, want: "*v1+!: nothing"},
	} {
		o := observe(sketch(t, tc.live), tc.stored, sketch(t, tc.desired))
		o.Set.Policy.Migration, o.Progress, o.Facts.Census = tc.policy, tc.progress, tc.census
		if o.Facts.Census == nil {
			o.Facts.Census = &Census{Objects: 1}
		}
		if tc.quiet {
			o.Timing.Settling = 0
		}
		r, question := newRoute(o)
		s, got := r.next(), ""
		if s.refusal != nil {
			got = string(s.refusal[0].Rule)
		} else {
			got = outline(s.spec) + ": " + brief(s.work)
		}
		if got != tc.want || question != nil {
			t.Errorf("%s: got %q (asking %T), want %q", name, got, question, tc.want)
		}
	}
}

func TestEachChangeHasItsItinerary(t *testing.T) {
	for name, tc := range map[string]struct {
		live, desired string
		policy        v1alpha1.MigrationPolicy
		want          string
	}{
		"a new field":                  {live: "*v1", desired: "*v1+", want: "Contract(*v1+)"},
		"a removed field":              {live: "*v1+", desired: "*v1", want: "Bridge(*v1+!), wait, Contract(*v1)"},
		"a new storage version":        {live: "*v1", desired: "*v2 v1", want: "Bridge(*v2 v1), trial, wait, finish, trim, Contract(*v2 v1)"},
		"a retirement":                 {live: "*v1+", desired: "*v2", want: "Bridge(*v2+! v1+!), trial, rewrite, Close(*v2+! -v1+!), wait, finish, trim, movereferences, Contract(*v2)"},
		"a webhook":                    {live: "*v1+", desired: "*v2 v1+ webhook", want: "Hold(v2 *v1+ webhook), trywebhook, preview, Bridge(*v2 v1+ webhook), trial, wait, finish, trim, Contract(*v2 v1+ webhook)"},
		"a webhook under OnRemoval":    {live: "*v1+", desired: "*v2 v1+ webhook", policy: onRemoval, want: "Hold(v2 *v1+ webhook), trywebhook, preview, Bridge(*v2 v1+ webhook), trial, Contract(*v2 v1+ webhook)"},
		"a retirement under a webhook": {live: "*v1 v2 webhook", desired: "*v2", want: "Hold(v2 *v1 webhook), trywebhook, preview, Bridge(*v2 v1 webhook), trial, rewrite, wait, finish, trim, Close(*v2 -v1 webhook), wait, stragglers, movereferences, Contract(*v2)"},
		"a version behind a webhook":   {live: "*v1", desired: "*v1 v2 webhook", want: "Hold(*v1 v2 webhook), preview, Contract(*v1 v2 webhook)"},
		"a webhook that moves":         {live: "*v1 v2 webhook/a", desired: "*v1 v2 webhook/b", want: "Hold(*v1 v2 webhook/b), trywebhook, Contract(*v1 v2 webhook/b)"},
		"a version that is unserved":   {live: "*v1 v0", desired: "*v1 -v0", want: "Close(*v1 -v0), movereferences, Contract(*v1 -v0)"},
	} {
		o := observe(sketch(t, tc.live), "v1", sketch(t, tc.desired))
		o.Set.Policy.Migration = tc.policy
		if got := briefs(Itinerary(o)); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestAChangedDefaultIsStoredFirst(t *testing.T) {
	for name, tc := range map[string]struct {
		policy v1alpha1.MigrationPolicy
		census Census
		waived bool
		want   string
	}{
		"with objects":    {census: Census{Objects: 1}, want: "Bridge(*v1), trial, wait, finish, Contract(*v1)"},
		"under OnRemoval": {policy: onRemoval, census: Census{Objects: 1}, want: "Bridge(*v1), trial, wait, finish, Contract(*v1)"},
		"with none":       {want: "Contract(*v1)"},
		"under Never":     {policy: never, census: Census{Objects: 1}},
		"unless waived":   {policy: never, census: Census{Objects: 1}, waived: true, want: "Contract(*v1)"},
		"unlisted":        {census: Census{Err: errors.New("forbidden")}},
	} {
		o := observe(sketch(t, "*v1", withDefault("1")), "v1", sketch(t, "*v1", withDefault("2")))
		o.Set.Policy.Migration, o.Facts.Census = tc.policy, &tc.census
		id := compat.NewFinding(o.Desired, v1alpha1.RuleUnverified, "", "v1", ".spec.size", "").ID
		if tc.waived {
			o.Set.Waivers = []v1alpha1.Waiver{{ID: id}}
		}
		if got := briefs(Itinerary(o)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
		if v := decide(o); tc.want == "" && (!v.Blocked() || v.Findings[0].ID != id) {
			t.Errorf("%s: want the blocker %s, got %+v", name, id, v.Findings)
		}
	}
}

func TestAWaivedFieldThatIsNotSavedIsNeitherLentNorFenced(t *testing.T) {
	o := observe(sketch(t, "*v1+"), "v1", sketch(t, "*v1"))
	o.Set.Policy.Save = new(false)
	o.Set.Waivers = []v1alpha1.Waiver{{ID: compat.NewFinding(o.Desired, v1alpha1.RuleDataLoss, "", "v1", ".spec.colour", "").ID}}
	if got := briefs(Itinerary(o)); got != "Contract(*v1)" {
		t.Errorf("got %s", got)
	}
}

func TestAFieldThatSlipsInSwitchesBackFromEveryStage(t *testing.T) {
	start := observe(sketch(t, "*v1+"), "v1", sketch(t, "*v2"))
	for steps, want := range map[int]string{2: "SwitchBack(v2+ *v1+)", 5: "SwitchBack(v2+ *v1+)", 8: "SwitchBack(*v2+ v1+)"} {
		o := advance(start, steps)
		o.Facts.Judgement = &Judgement{Findings: []v1alpha1.Finding{compat.NewFinding(o.Desired, v1alpha1.RuleDataLoss, v1alpha1.SeverityBlocker, "v2", ".spec.colour", "")}}
		v := decide(o)
		if got := brief(v.Step); got != want || !v.Blocked() {
			t.Fatalf("after %d steps: got %s (%s), want %s", steps, got, v.Message(), want)
		}
		judgement := o.Facts.Judgement
		o = foresee(o, v.Step)
		o.Facts.Judgement = judgement
		if v := decide(o); v.Step != nil || !v.Blocked() {
			t.Errorf("after %d steps and the switch back: got %s", steps, brief(v.Step))
		}
	}
}

func TestALossInATrialTakesTheNewVersionOutOfService(t *testing.T) {
	o := advance(observe(sketch(t, "*v1+"), "v1", sketch(t, "*v2 v1+ webhook")), 4)
	o.Progress.Lost = []stamp.Loss{{Version: "v2", Path: ".spec.colour", Culprit: stamp.Conversion, Objects: 1, Examples: []string{"default/a"}}}
	o.Timing.Retry = time.Minute
	if got := brief(decide(o).Step); got != "SwitchBack(-v2 *v1+ webhook)" {
		t.Fatalf("got %s", got)
	}
	o = advance(o, 1)
	if v := decide(o); v.Step != nil || !v.Blocked() {
		t.Fatalf("during the pause: got %s (%s)", brief(v.Step), v.Message())
	}

	o.Timing.Retry = 0
	if got, want := briefs(Itinerary(o)), "Hold(v2 *v1+ webhook), trywebhook, preview, Bridge(*v2 v1+ webhook)"; !strings.HasPrefix(got, want) {
		t.Errorf("after the pause: got %s, want %s and on", got, want)
	}
	for steps, want := range map[int]string{1: "[.]", 3: "[.]", 4: "[]"} {
		if got := fmt.Sprint(fences(advance(o, steps).Live.Spec)); got != want {
			t.Errorf("after %d steps of the next try it refuses %s, want %s", steps, got, want)
		}
	}
}

func TestTheRehearsalOfOneStageIsNotTakenForAnothers(t *testing.T) {
	o := advance(observe(sketch(t, "*v1+"), "v1", sketch(t, "*v1")), 2)
	o.Facts = o.Facts.Rehearsed(Bridge, &Rehearsal{Stored: o.Live, Unsupported: stamp.Unsupported{Fields: "selectableFields"}})
	if got := brief(decide(o).Step); got != "Contract(*v1)" {
		t.Errorf("got %s", got)
	}
}

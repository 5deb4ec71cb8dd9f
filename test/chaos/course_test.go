package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

// A step takes the conversion on. It comes on top of a round's change, in one commit.
type step string

const (
	noStep    step = "no step"
	convert   step = "convert"
	cutOver   step = "cut over"
	rollBack  step = "roll back"
	giveRules step = "give rules for the way back"
)

// course deals the steps in their order, for ever. Now and then it rests, or leaves out
// a cut-over so that the next step overtakes a Hold.
func course(random *rand.Rand) func() step {
	steps, taken := []step{convert, cutOver, rollBack, cutOver, giveRules}, 0
	return func() step {
		if random.IntN(3) == 0 {
			return noStep
		}
		if steps[taken%len(steps)] == cutOver && random.IntN(4) == 0 {
			taken++
		}
		taken++
		return steps[(taken-1)%len(steps)]
	}
}

func (r release) taking(s step) release {
	switch s {
	case convert:
		// A member that is still on its way back may have users' values in both fields.
		r.shape, r.rule = tint, fmt.Sprintf("{from: .spec.colour, to: .spec.tint, overwrite: %t}", r.rule != "")
	case rollBack:
		r.shape, r.rule = colour, ""
	case giveRules:
		r.rule = "{from: .spec.tint, to: .spec.colour, overwrite: true}"
	}
	return r
}

func (r release) files(group string) map[string][]byte {
	files := map[string][]byte{"crds/widgets.yaml": harness.YAML(r.crd(group))}
	if r.rule != "" {
		files["crds/rules.yaml"] = fmt.Appendf(nil, "apiVersion: crdfleet.io/v1alpha1\nkind: Conversion\nmetadata: {name: widgets.%s}\nspec: {rules: [%s]}\n", group, r.rule)
	}
	return files
}

// steer has conversions wait in Hold from a step that begins one until the cut-over.
func (f *fleet) steer(s step) {
	if s == noStep || s == giveRules {
		return
	}
	f.holding = s != cutOver
	set := &v1alpha1.CRDSet{}
	set.Name = f.name
	patch := fmt.Appendf(nil, `{"spec":{"cutover":{"immediate":%t}}}`, !f.holding)
	harness.Eventually(f.t, func() error {
		return f.home.Client.Patch(f.t.Context(), set, client.RawPatch(types.MergePatchType, patch))
	})
}

// requireThereAndBack fails unless the run has put the conversion to the test. It needs
// the writers stopped.
func (f *fleet) requireThereAndBack(t *testing.T) {
	t.Helper()
	writes := map[string]int{}
	for _, m := range f.members {
		if seen := m.writer.painter.seen; !slices.Equal(seen, []shape{colour, tint, colour}) {
			t.Errorf("%s was not converted and rolled back: it had the shapes %v", m.field, seen)
		}
		for kind, count := range m.writer.painter.inBoth {
			writes[kind] += count
		}
	}
	for _, kind := range []string{"apply colour", "apply tint", "patch colour", "patch tint", "put with old types"} {
		if writes[kind] == 0 {
			t.Errorf("no %q was acknowledged during a conversion", kind)
		}
	}
}

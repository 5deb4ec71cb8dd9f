package migration_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/test/harness"
)

// shortNames are those of the CRDs Widget and Gadget.
type shortNames struct{ widgets, gadgets []string }

func (w *widgets) applyNames(names shortNames) []string {
	return w.args("apply", harness.CRD(w.group, "Widget", harness.WithShortNames(names.widgets...)),
		w.also(harness.CRD(w.group, "Gadget", harness.WithShortNames(names.gadgets...))), "--timeout=30s")
}

func (w *widgets) wantAccepted(names shortNames) {
	w.t.Helper()
	for plural, want := range map[string][]string{"widgets": names.widgets, "gadgets": names.gadgets} {
		live := w.server.GetCRD(w.t, plural+"."+w.group)
		if !slices.Equal(live.Status.AcceptedNames.ShortNames, want) || !apihelpers.IsCRDConditionTrue(live, apiextensionsv1.NamesAccepted) {
			w.t.Errorf("%s: want the short names %v accepted, got %+v", plural, want, live.Status)
		}
	}
}

func TestAShortNameThatIsTheCRDsOwnSingularIsBlocked(t *testing.T) {
	t.Parallel()
	w := newWidgets(t, harness.Shared(t, 0))
	run(t, fine, w.applyNames(shortNames{})...)
	unchanged(t, w.server, w.group, func() { run(t, blocked, w.applyNames(shortNames{widgets: []string{"widget"}})...) })
}

func TestSwappingShortNamesWorksOrIsBlocked(t *testing.T) {
	t.Parallel()
	w := newWidgets(t, harness.Shared(t, 0))
	run(t, fine, w.applyNames(shortNames{[]string{"left"}, []string{"right"}})...)
	before, swapped := w.server.EtcdGroup(t, w.group), shortNames{[]string{"right"}, []string{"left"}}

	switch result := harness.Run(t, w.applyNames(swapped)...); result.ExitCode {
	case fine:
		w.wantAccepted(swapped)
	case blocked:
		if diff := cmp.Diff(before, w.server.EtcdGroup(t, w.group)); diff != "" {
			t.Errorf("etcd changed:\n%s", diff)
		}
	default:
		t.Errorf("neither done nor blocked: %v", result)
	}
}

func TestAShortNameMovesBetweenCRDsInEitherDirection(t *testing.T) {
	t.Parallel()
	w, name := newWidgets(t, harness.Shared(t, 0)), []string{"toy"}
	for _, names := range []shortNames{{widgets: name}, {gadgets: name}, {widgets: name}} {
		run(t, fine, w.applyNames(names)...)
		w.wantAccepted(names)
	}
}

func TestACRDThatIsNeverEstablishedShowsTheServersReason(t *testing.T) {
	t.Parallel()
	w := newWidgets(t, harness.Shared(t, 0))
	crd, _ := w.converted()
	clientOf(crd).CABundle = []byte("\n")
	must(t, w.server.Client.Create(t.Context(), crd.DeepCopy()))
	var refusal *apiextensionsv1.CustomResourceDefinitionCondition
	harness.Eventually(t, func() error {
		if refusal = apihelpers.FindCRDCondition(w.live(), apiextensionsv1.Established); refusal == nil || refusal.Reason != "InvalidCABundle" {
			return errors.New("the server has not judged the caBundle")
		}
		return nil
	})

	got := w.apply(failed, crd, "--timeout=10s").printed
	if !strings.Contains(got.Stdout, refusal.Reason) && !strings.Contains(got.Stdout, refusal.Message) {
		t.Errorf("neither %q nor %q is in %v", refusal.Reason, refusal.Message, got)
	}
}

package wire

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/fleet"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

func bundleOf(t *testing.T, kind string) *manifest.Bundle {
	t.Helper()
	crd, err := manifest.Definition{Group: "example.com", Kind: kind, Versions: []manifest.DefinitionVersion{{Name: "v1"}}}.CRD()
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := manifest.New(crd)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestAnAgentGetsAllThatAWorkerOfTheHubDoes(t *testing.T) {
	next, last := bundleOf(t, "Widget"), bundleOf(t, "Gadget")
	full := fleet.Assignment{Generation: 7, Request: member.Request{
		Set: plan.Set{
			Contender: ownership.Contender{Set: "a", RivalsKnown: true, Rivals: []ownership.Rival{{Name: "unread", Older: true}}},
			Policy:    v1alpha1.Policy{Save: new(false), Protect: v1alpha1.ProtectAll}, Waivers: []v1alpha1.Waiver{{ID: "1"}},
			StatusGate: &v1alpha1.StatusGate{Name: "gate"}, Cutover: v1alpha1.Cutover{Immediate: true, Rate: 3},
			Rollback: true, Origin: "v2", ChangeCause: "why", Writer: "hub", Settle: time.Minute,
		},
		Bundle: next, Last: &member.Revision{Bundle: last, Origin: "v1", ChangeCause: "before", Cutover: v1alpha1.Cutover{Rate: 1}},
		ReadOnly: true, Prune: true, Publication: member.Publication{Namespace: "here", Former: "there"},
	}}
	// A field that is added to a request has to be sent, or be named here as one that no hub sets.
	local := " Version SkipObjects Explain Samples Trace Current Begins Progress Wake "
	for _, part := range []reflect.Value{reflect.ValueOf(full.Request), reflect.ValueOf(full.Set)} {
		for field, value := range part.Fields() {
			if value.IsZero() && !strings.Contains(local, " "+field.Name+" ") {
				t.Errorf("the test does not set %s", field.Name)
			}
		}
	}
	leaving := fleet.Assignment{Request: member.Request{Prune: true, Set: plan.Set{
		Contender: ownership.Contender{Set: "b", RivalsKnown: true, Rivals: []ownership.Rival{{Name: "a", Bundle: next, Behind: true}}},
	}}}

	work, err := DecodeWork(Work{Sets: []Set{NewSet(full, "uid"), NewSet(leaving, "")}}.Encode())
	if err != nil {
		t.Fatal(err)
	}
	got, err := work.Assignments(func(_ Set, digest string) (*manifest.Bundle, error) {
		return map[string]*manifest.Bundle{next.Digest(): next, last.Digest(): last}[digest], nil
	})
	same := cmp.Comparer(func(a, b *manifest.Bundle) bool { return a == b })
	if diff := cmp.Diff([]fleet.Assignment{full, leaving}, got, same); err != nil || diff != "" {
		t.Errorf("%v (-sent +received):\n%s", err, diff)
	}
	if _, err := DecodeWork(`{"sets":[{"name":"a","precaution":true}]}`); err == nil {
		t.Error("work with an unknown field was taken")
	}
}

func TestAReportSpeaksOnlyOfTheWorkThatWasGiven(t *testing.T) {
	assignment := &v1alpha1.Assignment{}
	assignment.Spec.Work = Work{Sets: []Set{{Name: "a", Revision: &Revision{Digest: "old"}}, {Name: "b", Revision: &Revision{Digest: "new"}}}}.Encode()
	assignment.Status.Report = `{"connection":{"reason":"Connected"},"guard":{"reason":"no reason"},
		"sets":{"a":{"name":"b","state":"Synced"},"b":{"state":"Splendid"}},
		"applied":{"a":{"revision":"new"},"b":{"revision":"new"},"c":{"revision":"new"}},
		"passes":[{"set":"a","writes":{"update":2,"create":-1,"juggle":1}},{"set":"c"}]}`
	got, _ := json.Marshal(Read(assignment))
	want := `{"connection":{"reason":"Connected"},"sets":{"a":{"name":"a","state":"Synced"}},"applied":{"b":{"revision":"new"}},` +
		`"guard":{"reason":"Unverified"},"passes":[{"set":"a","took":0,"writes":{"update":2},"number":0}]}`
	if string(got) != want {
		t.Errorf("want %s\nhave %s", want, got)
	}
}

func TestALongReportGivesUpDetailToFit(t *testing.T) {
	var report Report
	report.Sets = map[string]v1alpha1.SetStatus{}
	for i := range 50 {
		set := v1alpha1.SetStatus{State: v1alpha1.StateBlocked, Attention: make([]v1alpha1.CRDStatus, 20)}
		for j := range set.Attention {
			set.Attention[j].Message = strings.Repeat("x", 7000)
		}
		report.Sets[fmt.Sprint(i)] = set
	}
	assignment := &v1alpha1.Assignment{Status: v1alpha1.AssignmentStatus{Report: report.Encode()}}
	read := Read(assignment)
	if size := len(assignment.Status.Report); size > reportLimit || len(read.Sets) != 50 || len(read.Sets["0"].Attention) != 1 {
		t.Errorf("%d bytes, with %d sets and %d CRDs of the first", size, len(read.Sets), len(read.Sets["0"].Attention))
	}
}

package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

func TestWhatARolloutSaysAndWhomItAdmits(t *testing.T) {
	now := time.Unix(1e9, 0)
	at := func(name, ring string, state v1alpha1.State) Cluster {
		c := Cluster{Name: name, Labels: labels.Set{"ring": ring}, State: state, LastProgress: now.Add(-time.Minute), Applied: digest(2)}
		if c.Absent = state == v1alpha1.StateUnknown; c.Absent || state == v1alpha1.StatePending {
			c.Applied = digest(1)
		}
		return c
	}
	rest := at("rest", "9", v1alpha1.StatePending)
	canary := at("canary", "0", v1alpha1.StateSynced)
	newcomer := Cluster{Name: "new", Labels: labels.Set{"ring": "1"}, State: v1alpha1.StatePending}
	halted := func(in *Input) {
		in.Last = &v1alpha1.RolloutStatus{Revision: digest(2), Waves: []v1alpha1.WaveStatus{{Name: "w0", State: v1alpha1.WaveHalted, Clusters: 2}}}
	}
	// asked has the rollout begin an hour ago, and the canary admitted that long ago, if at all.
	asked := func(admitted time.Duration, edited bool) func(*Input) {
		return func(in *Input) {
			in.Last, in.Edited = &v1alpha1.RolloutStatus{Revision: digest(2), Since: new(metav1.NewTime(now.Add(-time.Hour)))}, edited
			if admitted > 0 {
				in.Last.Admitted = []v1alpha1.Admission{{Cluster: "mute", Revision: digest(2), Time: new(metav1.NewTime(now.Add(-admitted)))}}
			}
		}
	}
	mute, muteSinceBegun := at("mute", "0", v1alpha1.StatePending), at("mute", "0", v1alpha1.StatePending)
	muteSinceBegun.Applied = digest(2)
	inHold := at("hold", "0", v1alpha1.StateHeld)
	inHold.InHold, inHold.LastProgress = true, now.Add(-48*time.Hour)
	const haltedByMute = "stalled: halted at wave w0 by mute (no report from its shard); maxFailures is 0; admits "
	for name, tc := range map[string]struct {
		clusters []Cluster
		change   func(*Input)
		want     string
	}{
		"a canary selector with a typo": {[]Cluster{rest}, nil, "stalled: the first wave, w0, selects none of the set's clusters; admits []"},
		"an empty later wave":           {[]Cluster{canary, rest}, nil, "admits [rest]"},
		"an unreachable canary":         {[]Cluster{canary, at("away", "0", v1alpha1.StateUnknown), rest}, nil, "admits [rest]"},
		"only unreachable canaries":     {[]Cluster{at("away", "0", v1alpha1.StateUnknown), rest}, nil, "wave w0 has no cluster that is reachable and well; admits []"},
		"a failure":                     {[]Cluster{canary, at("bad", "0", v1alpha1.StateFailed), rest}, nil, "stalled: halted at wave w0 by bad (Failed); maxFailures is 0; admits []"},
		"a tolerated failure": {[]Cluster{canary, at("bad", "0", v1alpha1.StateFailed), rest},
			func(in *Input) { in.Spec.MaxFailures = 1 }, "admits [rest]"},
		"a failure that is being checked again": {[]Cluster{at("bad", "0", v1alpha1.StateProgressing), at("next", "0", v1alpha1.StatePending)},
			halted, "wave w0 stays halted until it has a good result from bad; admits []; again in 29m0s"},
		"a failure that has recovered": {[]Cluster{canary, at("next", "0", v1alpha1.StatePending)}, halted, "admits [next]"},
		"a newcomer during a rollback": {[]Cluster{at("back", "0", v1alpha1.StatePending), newcomer},
			func(in *Input) { in.Last.Waves = []v1alpha1.WaveStatus{{Name: "w1", Revision: digest(2)}} }, "admits [back new]"},
		"no report on a recent admission": {[]Cluster{mute, rest}, asked(time.Minute, false), "admits [mute]; again in 29m0s"},
		"no report on an old admission":   {[]Cluster{mute, rest}, asked(30*time.Minute, false), haltedByMute + "[mute]"},
		"no report on a recent edit":      {[]Cluster{muteSinceBegun, rest}, asked(0, true), "admits []; again in 30m0s"},
		"no report on an old edit":        {[]Cluster{muteSinceBegun, rest}, asked(0, false), haltedByMute + "[]"},
		"a hold":                          {[]Cluster{at("held", "0", v1alpha1.StateHeld), rest}, nil, "admits []; again in 29m0s"},
		"a hold past the deadline": {[]Cluster{at("held", "0", v1alpha1.StateHeld), rest},
			func(in *Input) { in.Spec.ProgressDeadline = &metav1.Duration{Duration: time.Minute} },
			"stalled: halted at wave w0 by held (Held without progress); maxFailures is 0; admits []"},
		"days in a conversion's Hold": {[]Cluster{inHold, rest}, nil, "admits [rest]"},
		"a Hold takes no place in its wave": {[]Cluster{inHold, at("next", "0", v1alpha1.StatePending)},
			func(in *Input) { in.Spec.Waves[0].MaxConcurrent = new(intstr.FromInt32(1)) }, "admits [next]"},
		"a failure that has reached Hold": {[]Cluster{inHold, at("next", "0", v1alpha1.StatePending)}, halted, "admits [next]"},
		"a soak": {[]Cluster{canary, rest}, func(in *Input) { in.Spec.Waves[0].Soak = &metav1.Duration{Duration: time.Hour} },
			"wave w0 soaks until 2001-09-09T02:46:40Z; admits []; again in 1h0m0s"},
		"an approval of another revision": {[]Cluster{canary, at("next", "1", v1alpha1.StatePending)}, func(in *Input) {
			in.Spec.Waves[1].Approval, in.Annotations = true, map[string]string{"crdfleet.io/approve-w1": digest(1)}
		}, "wave w1 awaits approval; admits []"},
	} {
		in := Input{
			Spec: v1alpha1.Rollout{Waves: []v1alpha1.Wave{ringWave(0), ringWave(1)}}, Revision: digest(2),
			Clusters: tc.clusters, Now: now, Last: &v1alpha1.RolloutStatus{Revision: digest(1)},
		}
		if tc.change != nil {
			tc.change(&in)
		}
		d := Decide(in)
		var admitted []string
		for _, a := range d.Status.Admitted {
			admitted = append(admitted, a.Cluster)
		}
		got := strings.TrimPrefix(fmt.Sprintf("%s; admits %v", d.Message, admitted), "; ")
		if d.Stalled {
			got = "stalled: " + got
		}
		if d.RecheckAfter > 0 {
			got += fmt.Sprint("; again in ", d.RecheckAfter)
		}
		if got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestARenamedWaveKeepsItsRevisionAndStillSoaks(t *testing.T) {
	in := Input{
		Spec: v1alpha1.Rollout{Waves: []v1alpha1.Wave{ringWave(0), ringWave(1)}}, Revision: digest(2),
		Last: &v1alpha1.RolloutStatus{Revision: digest(2), Waves: []v1alpha1.WaveStatus{{Name: "former"}}},
		Clusters: []Cluster{
			{Name: "canary", Labels: labels.Set{"ring": "0"}, Applied: digest(2), State: v1alpha1.StateSynced},
			{Name: "rest", Labels: labels.Set{"ring": "1"}, Applied: digest(1), State: v1alpha1.StatePending},
		},
		Now: time.Unix(1e9, 0),
	}
	in.Spec.Waves[0].Soak = &metav1.Duration{Duration: time.Hour}
	in.Last = Decide(in).Status
	in.Clusters = append(in.Clusters, Cluster{Name: "new", Labels: labels.Set{"ring": "1"}, State: v1alpha1.StatePending})
	if status := Decide(in).Status; status.Waves[0].State != v1alpha1.WaveSoaking || Target(status, "new", "") != digest(1) {
		t.Errorf("status: %+v", status)
	}
}

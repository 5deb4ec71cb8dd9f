package clusters

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

func TestAClusterIsBehindSinceItFirstLackedTheNewestRevision(t *testing.T) {
	earlier, taken, now := new(metav1.Unix(100, 0)), new(metav1.Unix(200, 0)), new(metav1.Now().Rfc3339Copy())
	d := duty{newest: &v1alpha1.HistoryEntry{Revision: v1alpha1.Revision{Digest: "new"}, Time: *taken}}
	for name, test := range map[string]struct {
		previous *v1alpha1.SetStatus
		state    v1alpha1.State
		want     *metav1.Time
		arrives  bool
	}{
		"waits for its wave":   {&v1alpha1.SetStatus{Revision: "old"}, v1alpha1.StatePending, taken, true},
		"misses it while away": {&v1alpha1.SetStatus{Revision: "old"}, v1alpha1.StateUnknown, taken, true},
		"was behind already":   {&v1alpha1.SetStatus{Revision: "old", BehindSince: earlier}, v1alpha1.StateBlocked, earlier, true},
		"joins later":          {nil, v1alpha1.StateProgressing, now, false},
		"drifts later":         {&v1alpha1.SetStatus{Revision: "new"}, v1alpha1.StateOutOfSync, now, false},
		"goes away up to date": {&v1alpha1.SetStatus{Revision: "new"}, v1alpha1.StateUnknown, nil, false},
		"has caught up":        {&v1alpha1.SetStatus{Revision: "new", BehindSince: taken}, v1alpha1.StateSynced, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			got := behindSince(d, test.previous, test.state)
			justNow := test.want == now && got != nil && !got.Before(now) && !got.After(time.Now())
			if !justNow && !got.Equal(test.want) {
				t.Errorf("behind since %v, want %v", got, test.want)
			}
			synced := &v1alpha1.SetStatus{Revision: "new", State: v1alpha1.StateSynced}
			if arrived(d, &v1alpha1.SetStatus{BehindSince: got}, synced) != test.arrives {
				t.Errorf("catching up counts as an arrival: %t, want %t", !test.arrives, test.arrives)
			}
		})
	}
}

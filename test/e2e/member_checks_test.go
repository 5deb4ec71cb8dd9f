package e2e

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func (m *member) status(judge func(v1alpha1.ManagedClusterStatus) error) check {
	return inspect(m.fleet, m.cluster, m.object(), func(o *v1alpha1.ManagedCluster) error { return judge(o.Status) })
}

func (m *member) connected() check {
	return m.status(func(status v1alpha1.ManagedClusterStatus) error {
		return hasCondition(status.Conditions, v1alpha1.ConditionConnected, metav1.ConditionTrue, v1alpha1.ReasonConnected)
	})
}

func (m *member) disconnected(reason, inMessage string) check {
	return m.status(func(status v1alpha1.ManagedClusterStatus) error {
		c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionConnected)
		if c == nil || c.Status == metav1.ConditionTrue || c.Reason != reason || !strings.Contains(c.Message, inMessage) {
			return fmt.Errorf("want not Connected for %s, mentioning %q; have %+v", reason, inMessage, c)
		}
		return nil
	})
}

// labelled holds while the ManagedCluster has the label, or lacks it if want is "".
func (m *member) labelled(key, want string) check {
	return inspect(m.fleet, m.cluster, m.object(), func(cluster *v1alpha1.ManagedCluster) error {
		if cluster.Labels[key] != want {
			return fmt.Errorf("labels are %v, want %s=%q", cluster.Labels, key, want)
		}
		return nil
	})
}

// entry has the set's entry in the member's status judged.
func (m *member) entry(s *set, judge func(v1alpha1.SetStatus) error) check {
	return m.status(func(status v1alpha1.ManagedClusterStatus) error {
		for _, entry := range status.Sets {
			if entry.Name == s.name {
				return judge(entry)
			}
		}
		return fmt.Errorf("no entry for %s in %+v", s.name, status)
	})
}

func (m *member) in(s *set, state v1alpha1.State) check {
	return m.entry(s, func(entry v1alpha1.SetStatus) error {
		if entry.State != state {
			return fmt.Errorf("want %s, have %+v", state, entry)
		}
		return nil
	})
}

// stuck holds while the set is not Synced, and its entry has the text.
func (m *member) stuck(s *set, text string) check {
	return m.entry(s, func(entry v1alpha1.SetStatus) error {
		if entry.State == v1alpha1.StateSynced || !strings.Contains(fmt.Sprintf("%+v", entry), text) {
			return fmt.Errorf("want not Synced, mentioning %q; have %+v", text, entry)
		}
		return nil
	})
}

// blockedBy holds while the set is Blocked by such a finding, which it keeps in found.
func (m *member) blockedBy(s *set, rule v1alpha1.Rule, found *v1alpha1.Finding) check {
	return m.entry(s, func(entry v1alpha1.SetStatus) error {
		for _, crd := range entry.Attention {
			for _, *found = range crd.Findings {
				if entry.State == v1alpha1.StateBlocked && found.Rule == rule && found.Severity == v1alpha1.SeverityBlocker {
					return nil
				}
			}
		}
		return fmt.Errorf("want Blocked by %s, have %+v", rule, entry)
	})
}

// forgot holds while the member's status says nothing about the set.
func (m *member) forgot(s *set) check {
	return m.status(func(status v1alpha1.ManagedClusterStatus) error {
		if strings.Contains(fmt.Sprint(status.Sets, status.Conditions), s.name) {
			return fmt.Errorf("still mentions %s: %+v", s.name, status)
		}
		return nil
	})
}

func (m *member) live(name string, judge func(*apiextensionsv1.CustomResourceDefinition) error) check {
	return inspect(m.fleet, m.server, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}, judge)
}

// has holds while the member has the CRD with exactly this spec.
func (m *member) has(crd *apiextensionsv1.CustomResourceDefinition) check {
	want := crd.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinition(want)
	return m.live(crd.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
		if live.DeletionTimestamp != nil {
			return errors.New("is being deleted")
		}
		if diff := cmp.Diff(want.Spec, live.Spec); diff != "" {
			return fmt.Errorf("spec (-want +got):\n%s", diff)
		}
		return nil
	})
}

func (m *member) controlledBy(s *set, crd *apiextensionsv1.CustomResourceDefinition) check {
	return m.live(crd.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
		if live.Labels[v1alpha1.LabelSet] != s.name {
			return fmt.Errorf("labels are %v, want set %s", live.Labels, s.name)
		}
		return nil
	})
}

// released holds while the CRD has none of crdfleet's labels and annotations.
func (m *member) released(crd *apiextensionsv1.CustomResourceDefinition) check {
	return m.live(crd.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
		for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(live.Labels)), maps.Keys(live.Annotations)) {
			if strings.HasPrefix(key, "crdfleet.io/") {
				return fmt.Errorf("still has %s", key)
			}
		}
		return nil
	})
}

// watches holds while the hub has so many watches open on the member.
func (m *member) watches(want int) check {
	return func() error {
		open := m.server.Requests(m.t, harness.Filter{User: m.user.Name, Verbs: []string{"watch"}, Open: true})
		if len(open) != want {
			return fmt.Errorf("%s: want %d open watches, have %v", m.name, want, open)
		}
		return nil
	}
}

// unwritten holds while the hub has not tried to write to the member, dry runs aside.
func (m *member) unwritten(since time.Time) check {
	return m.none(m.server, harness.Filter{User: m.user.Name, Verbs: harness.Writes, DryRun: new(false), Since: since})
}

// undeleted holds while the hub has not tried to delete anything on the member.
func (m *member) undeleted() check {
	return m.none(m.server, harness.Filter{User: m.user.Name, Verbs: []string{"delete", "deletecollection"}})
}

package plan

import "testing"

func TestMembersWithTheSameCRDShareOneComparison(t *testing.T) {
	desired := sketch(t, "*v2 v1")
	one := sketch(t, "*v2 v1+").Object()
	twin, older := one.DeepCopy(), one.DeepCopy()
	twin.UID, twin.Generation = "other", 7
	older.Status.StoredVersions = []string{"v1", "v2"}

	if Compare(one, desired) != Compare(twin, desired) {
		t.Error("equal CRDs were compared twice")
	}
	for name, other := range map[string]bool{
		"stored versions": Compare(older, desired) == Compare(one, desired),
		"live schema":     Compare(sketch(t, "*v2 v1").Object(), desired) == Compare(one, desired),
		"desired CRD":     Compare(one, sketch(t, "*v2")) == Compare(one, desired),
	} {
		if other {
			t.Errorf("a comparison is shared despite different %s", name)
		}
	}
}

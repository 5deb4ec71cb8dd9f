package compat_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/compat"
)

var (
	narrow = fields("a: " + str)
	wide   = fields("a: " + str + ", b: " + str)
	strict = fields("a: "+str+", c: "+str, "required: [c]")
)

func storing(c *crd, versions ...string) *crd {
	c.Status.StoredVersions = versions
	return c
}

func converted(c *crd) *crd {
	c.Spec.Conversion = new(parse[apiextensionsv1.CustomResourceConversion](
		"{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}}}"))
	return c
}

func TestAVersionThatOpensNoNewWayToLoseAFieldIsHarmless(t *testing.T) {
	v1 := served("v1", wide)
	for name, pair := range map[string][2]*crd{
		"it has every field":    {widgets(served("v1", narrow)), widgets(served("v1", narrow), served("v2", strict))},
		"no object has the gap": {widgets(served("v1", narrow)), widgets(v1, served("v2", narrow))},
		"it is not served":      {widgets(v1), widgets(v1, unserved("v2", narrow))},
		"it was served before":  {widgets(v1, served("v2", narrow)), widgets(v1, served("v2", narrow))},
		"a webhook converts":    {widgets(v1), converted(widgets(v1, served("v2", narrow)))},
	} {
		t.Run(name, func(t *testing.T) {
			c := compat.Compare(pair[0], desire(pair[1]))
			expect(t, c.Findings())
			expectVersions(t, c)
		})
	}
}

func TestAWriteThroughANewlyServedVersionIsJudged(t *testing.T) {
	v1, v2 := served("v1", wide), served("v2", strict)
	const lost = "blocker DataLoss v2 .spec.b 1"
	for name, tc := range map[string]struct {
		old, next *crd
		want      string
	}{
		"new":                  {widgets(v1), widgets(v1, v2), lost},
		"served again":         {widgets(v1, unserved("v2", strict)), widgets(v1, v2), lost},
		"no longer converted":  {converted(widgets(v1, v2)), widgets(v1, v2), lost},
		"beside a new storage": {widgets(v1), widgets(served("v3", wide), v1, v2), lost},
		"storage drops it too": {widgets(v1), widgets(served("v1", narrow), served("v2", fields("c: "+str+", a: "+str))), "blocker DataLoss v1 .spec.b 1"},
		"retyped":              {widgets(v1), widgets(v1, served("v2", fields("a: "+str+", b: {type: integer}"))), "blocker InvalidObjects v2 .spec.b 1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := compat.Compare(tc.old, desire(tc.next))
			if len(c.Findings()) == 0 {
				t.Error("the CRDs alone give no warning")
			}
			expect(t, harm(check(c, widget("v1", "w", "{a: x, b: x}"), widget("v1", "bystander", "{a: x}"))), tc.want)
		})
	}
}

func TestMovingStorageJudgesObjectsInTheNewVersion(t *testing.T) {
	old, next := widgets(served("v1", wide)), widgets(served("v2", strict), served("v1", wide))
	obj := widget("v1", "w", "{a: x, b: x}")
	c := compat.Compare(old, desire(next))
	moving := harm(check(c, obj))
	expect(t, moving, "blocker DataLoss v2 .spec.b 1", "blocker InvalidObjects v2 .spec.c 1")
	if diff := cmp.Diff(moving[:1], c.Losses(obj)); diff != "" {
		t.Errorf("Losses differs from the check:\n%s", diff)
	}
	if !c.MayLose("v1") || c.MayLose("v2") {
		t.Errorf("MayLose = %t for v1 and %t for v2, want true and false", c.MayLose("v1"), c.MayLose("v2"))
	}

	t.Run("once it has moved, only the loss remains, under the same ID", func(t *testing.T) {
		moved := check(compat.Compare(storing(next.DeepCopy(), "v1", "v2"), desire(next)), obj)
		if diff := cmp.Diff(moving[:1], moved); diff != "" {
			t.Error(diff)
		}
	})
	t.Run("a webhook is trusted", func(t *testing.T) {
		c := compat.Compare(old, desire(converted(next.DeepCopy())))
		expect(t, slices.Concat(c.Findings(), c.Losses(obj)))
		expectVersions(t, c)
		if c.MayLose("v1") {
			t.Error("MayLose is true")
		}
	})
}

func TestObjectsAreJudgedInTheVersionThatIsLeftToReachThem(t *testing.T) {
	c := compat.Compare(widgets(served("v1", wide)), desire(widgets(unserved("v1", wide), served("v2", strict))))
	expect(t, harm(check(c, widget("v1", "w", "{a: x, b: x}"))),
		"blocker DataLoss v2 .spec.b 1", "blocker InvalidObjects v2 .spec.c 1", "warning VersionRemoved v1 0")
}

func TestAsFewVersionsAsPossibleAreRead(t *testing.T) {
	next := desire(widgets(served("v3", fields(""))))
	for name, tc := range map[string]struct {
		old  *crd
		want []string
	}{
		"one shows the other":     {widgets(served("v2", wide), served("v1", narrow)), []string{"v2"}},
		"each has its own fields": {widgets(served("v2", wide), served("v1", strict)), []string{"v1", "v2"}},
		"unserved, with a proxy":  {widgets(unserved("v2", narrow), served("v1", wide)), []string{"v1"}},
		"unserved, with none":     {widgets(served("v2", narrow), unserved("v1", wide)), []string{"v1", "v2"}},
	} {
		t.Run(name, func(t *testing.T) {
			expectVersions(t, compat.Compare(storing(tc.old, "v1", "v2"), next), tc.want...)
		})
	}
}

func TestAnObjectSeenThroughTwoVersionsCountsOnce(t *testing.T) {
	old := storing(widgets(served("v2", wide), served("v1", strict)), "v1", "v2")
	c := compat.Compare(old, desire(widgets(served("v2", fields("")), served("v1", strict))))
	expectVersions(t, c, "v1", "v2")
	var objects []*unstructured.Unstructured
	for i := range 8 {
		objects = append(objects, widget("v2", fmt.Sprint("w", i), "{a: x}"))
	}
	forward := check(c, objects...)
	slices.Reverse(objects)
	if diff := cmp.Diff(forward, check(c, objects...)); diff != "" {
		t.Errorf("the order of objects matters:\n%s", diff)
	}
	expect(t, harm(forward), "blocker DataLoss v2 .spec.a 8")
	if len(forward[0].Examples) != 5 {
		t.Errorf("examples = %v, want five", forward[0].Examples)
	}
}

func TestTheStorageVersionsDefaultIsNoLossThroughAnOlderVersion(t *testing.T) {
	old := storing(widgets(served("v2", fields("a: {type: string, default: x}")), served("v1", narrow)), "v1", "v2")
	c := compat.Compare(old, desire(widgets(served("v3", fields("")))))
	expect(t, c.Losses(widget("v1", "w", "{a: x}")), "warning DataLoss v3 .spec.a 1")
}

func TestChangesToWhatIsServedDependOnTheCensus(t *testing.T) {
	const scale = "{scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}"
	v1, v2 := served("v1", narrow), served("v2", narrow)
	written := widget("v1", "w", "{}")
	written.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "operator", APIVersion: "example.com/v1"}})
	for name, tc := range map[string]struct {
		old, next                   *crd
		empty, occupied, unreadable []string
	}{
		"version removed": {widgets(v2, v1), widgets(v2),
			[]string{"warning VersionRemoved v1 0"}, []string{"warning VersionRemoved v1 1"}, []string{"warning VersionRemoved v1 0"}},
		"replaced by a later beta": {widgets(v1), widgets(served("v2beta1", narrow)),
			[]string{"warning VersionRemoved v1 0"}, []string{"warning VersionRemoved v1 1"}, []string{"warning VersionRemoved v1 0"}},
		"downgrade from a stored version": {widgets(v2, v1), widgets(v1),
			[]string{"warning Downgrade v2 0", "warning VersionRemoved v2 0"},
			[]string{"blocker Downgrade v2 1", "warning VersionRemoved v2 0"},
			[]string{"blocker Unverified 0", "warning Downgrade v2 0", "warning VersionRemoved v2 0"}},
		"downgrade from an unused version": {widgets(v1, v2), widgets(v1),
			[]string{"warning Downgrade v2 0", "warning VersionRemoved v2 0"},
			[]string{"warning Downgrade v2 0", "warning VersionRemoved v2 0"},
			[]string{"blocker Unverified 0", "warning Downgrade v2 0", "warning VersionRemoved v2 0"}},
		"downgrade from a written version": {widgets(served("v1beta1", narrow), v1), widgets(served("v1beta1", narrow)),
			[]string{"warning Downgrade v1 0", "warning VersionRemoved v1 0"},
			[]string{"blocker Downgrade v1 1", "warning VersionRemoved v1 1"},
			[]string{"blocker Unverified 0", "warning Downgrade v1 0", "warning VersionRemoved v1 0"}},
		"status removed": {widgets(withSubresources(v1, "{status: {}}")), widgets(v1),
			[]string{"warning SubresourceRemoved v1 0"}, []string{"blocker SubresourceRemoved v1 1"},
			[]string{"blocker Unverified 0", "warning SubresourceRemoved v1 0"}},
		"scale removed": {widgets(withSubresources(v1, scale)), widgets(v1),
			[]string{"warning SubresourceRemoved v1 0"}, []string{"blocker SubresourceRemoved v1 1"},
			[]string{"blocker Unverified 0", "warning SubresourceRemoved v1 0"}},
		"status added": {widgets(v1), widgets(withSubresources(v1, "{status: {}}")),
			nil, []string{"warning SubresourceAdded v1 1"}, []string{"warning SubresourceAdded v1 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := compat.Compare(tc.old, desire(tc.next))
			expectVersions(t, c)
			expect(t, check(c), tc.empty...)
			findings := check(c, written)
			expect(t, findings, tc.occupied...)
			for _, f := range findings {
				if f.Rule == "VersionRemoved" && f.Objects > 0 && !strings.Contains(f.Message, "by operator") {
					t.Errorf("message %q does not name the manager", f.Message)
				}
			}
			k := c.NewCheck()
			k.Unreadable("", "forbidden")
			expect(t, k.Findings(), tc.unreadable...)
		})
	}
}

func TestUnreadableObjectsBlock(t *testing.T) {
	k := compareField(wide, narrow).NewCheck()
	k.Unreadable("v1", "it may not list widgets")
	findings := harm(k.Findings())
	expect(t, findings, "blocker Unverified v1 0")
	if !strings.Contains(findings[0].Message, "it may not list widgets") {
		t.Errorf("message %q lacks the cause", findings[0].Message)
	}
}

func TestScopeAndKindCannotChange(t *testing.T) {
	next := widgets(served("v1", narrow))
	next.Spec.Scope, next.Spec.Names.Kind = apiextensionsv1.ClusterScoped, "Gadget"
	expect(t, compat.Compare(widgets(served("v1", narrow)), desire(next)).Findings(),
		"blocker ImmutableChange .spec.names.kind 0", "blocker ImmutableChange .spec.scope 0")
}

func TestMemoryIsFlatInTheNumberOfObjects(t *testing.T) {
	const objects = 20000
	k := compareField(fields("", open), fields("")).NewCheck()
	obj := widget("v1", "w", "{}")
	heapAfter := func(from, to int) int64 {
		for i := from; i < to; i++ {
			unique := fmt.Sprintf("%0200d", i)
			obj.SetName(unique)
			obj.Object["spec"] = map[string]any{"f": map[string]any{unique: "x"}}
			k.Add(obj)
		}
		runtime.GC()
		runtime.GC() // The second empties the pools.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter(0, 100)
	if grown := heapAfter(100, objects) - before; grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes; keeping each name would take %d", grown, 200*objects)
	}
	expect(t, harm(k.Findings()), fmt.Sprint("blocker DataLoss v1 .spec.f[*] ", objects))
}

package compat_test

import (
	"fmt"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/compat/internal/judge"
	"github.com/crdfleet/crdfleet/test/harness"
)

// upgrade is a pair of CRDs, with candidates for the first one's objects.
type upgrade struct {
	old, next *crd
	specs     []any
}

// upgrades is drawn from by seed, so every run sees the same cases.
var upgrades = rapid.Custom(func(t *rapid.T) upgrade {
	s := drawShape(t, 2)
	u := upgrade{old: s.crd()}
	for range 16 {
		u.specs = append(u.specs, s.value(t))
	}
	for range pick(t, 1, 2) {
		s.mutate(t)
	}
	u.next = s.crd()
	return u
})

func withSpec(group string, spec any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": group + "/v1", "kind": "Widget", "spec": spec,
		"metadata": map[string]any{"namespace": "default", "name": "w"},
	}}
}

func TestAHarmlessChangeLeavesEveryValidObjectValidAndWhole(t *testing.T) {
	const seeds = 3000
	harmless, harmful := 0, 0
	for seed := range seeds {
		u := upgrades.Example(seed)
		if reflect.DeepEqual(u.old, u.next) {
			continue
		}
		before, after := must(judge.New(u.old, &u.old.Spec.Versions[0])), must(judge.New(u.next, &u.next.Spec.Versions[0]))
		cleared := len(compat.Compare(u.old, desire(u.next)).VersionsToRead()) == 0
		valid, harmed := false, false
		for _, spec := range u.specs {
			stored := before.Decode(withSpec("example.com", spec).Object)
			if len(must(stored.Faults())) > 0 {
				continue
			}
			valid = true
			now := after.Decode(stored.Content)
			if faults := must(now.Faults()); len(faults) > 0 || !reflect.DeepEqual(stored.Content, now.Content) {
				harmed = true
				if cleared {
					t.Fatalf("seed %d was called harmless, but %v became %v, with faults %v:\n%s",
						seed, stored.Content, now.Content, faults, harness.YAML(u.old, u.next))
				}
			}
		}
		if valid && cleared {
			harmless++
		} else if harmed {
			harmful++
		}
	}
	// The first shows that the property was put to the test, the second that the
	// objects would expose a comparison that cleared too much.
	t.Logf("of %d changes, %d were harmless and %d harmed an object", seeds, harmless, harmful)
	if harmless < seeds/5 || harmful < seeds/5 {
		t.Error("want a fifth of each, at least")
	}
}

func TestTheCheckAgreesWithAServersDryRunCreate(t *testing.T) {
	server := harness.Shared(t, 0)
	var cases []upgrade
	for _, tc := range breaking {
		cases = append(cases, upgrade{
			old: widgets(served("v1", fields("f: "+tc.before))), next: widgets(served("v1", fields("f: "+tc.after))),
			specs: []any{parse[map[string]any]("{f: " + tc.value + "}"), map[string]any{}},
		})
	}
	replicas := served("v1", fields("replicas: {type: integer}"))
	cases = append(cases, upgrade{
		old:   widgets(replicas),
		next:  widgets(withSubresources(replicas, "{scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}")),
		specs: []any{map[string]any{"replicas": int64(-1)}, map[string]any{"replicas": int64(1)}},
	})
	for seed := range 300 {
		u := upgrades.Example(seed)
		// Losses are rarer than faults, so they are drawn from more seeds.
		if c := compat.Compare(u.old, desire(u.next)); c.MayLose("v1") || seed < 60 && len(c.VersionsToRead()) > 0 {
			cases = append(cases, u)
		}
	}

	// Creating all the CRDs first overlaps the time in which a server delays the
	// objects of a fresh one.
	var installed []upgrade
	for i, u := range cases {
		group := harness.Group(t)
		for _, c := range []*crd{u.old, u.next} {
			c.Name, c.Spec.Group = c.Spec.Names.Plural+"."+group, group
		}
		err := server.Client.Create(t.Context(), u.next.DeepCopy())
		if err != nil && !errors.IsInvalid(err) {
			t.Fatal(err)
		}
		if findings := compat.Validate(desire(u.next)); (len(findings) > 0) != (err != nil) {
			t.Errorf("case %d: Validate gave %+v, and the server %v", i, findings, err)
		}
		if err == nil {
			installed = append(installed, u)
		}
	}

	verdicts := map[string]int{}
	for _, u := range installed {
		server.WaitEstablished(t, u.next.Name)
		c, before := compat.Compare(u.old, desire(u.next)), must(judge.New(u.old, &u.old.Spec.Versions[0]))
		for _, spec := range u.specs {
			stored := before.Decode(withSpec(u.old.Spec.Group, spec).Object)
			if len(must(stored.Faults())) > 0 {
				continue
			}
			obj := &unstructured.Unstructured{Object: stored.Content}
			got, findings := "whole", check(c, obj)
			for _, f := range findings {
				if f.Rule == v1alpha1.RuleInvalidObjects || f.Rule == v1alpha1.RuleDataLoss && got == "whole" {
					got = string(f.Rule)
				}
			}
			want := dryRun(t, server, obj)
			if got != want {
				t.Errorf("%v: the server's verdict is %s, but the check gave %+v\n%s", obj.Object["spec"], want, findings, harness.YAML(u.next))
			}
			verdicts[want]++
		}
	}
	t.Log(verdicts)
	for _, verdict := range []string{"whole", "DataLoss", "InvalidObjects"} {
		if verdicts[verdict] < 20 {
			t.Errorf("only %d objects were judged %s", verdicts[verdict], verdict)
		}
	}
}

// dryRun returns what a server makes of obj.
func dryRun(t *testing.T, server *harness.Server, obj *unstructured.Unstructured) (verdict string) {
	t.Helper()
	harness.Eventually(t, func() error { // Discovery lags behind a new CRD.
		created := obj.DeepCopy()
		switch err := server.Client.Create(t.Context(), created, client.DryRunAll); {
		case errors.IsInvalid(err):
			verdict = "InvalidObjects"
		case err != nil:
			return fmt.Errorf("dry run: %w", err)
		case holds(created.Object, obj.Object):
			verdict = "whole"
		default:
			verdict = "DataLoss"
		}
		return nil
	})
	return verdict
}

// holds reports whether whole has all that part has.
func holds(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, _ := whole.(map[string]any)
		for key, value := range part {
			if kept, ok := object[key]; !ok || !holds(kept, value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := whole.([]any)
		for i, value := range part {
			if i >= len(list) || !holds(list[i], value) {
				return false
			}
		}
		return true
	default:
		return whole == part
	}
}

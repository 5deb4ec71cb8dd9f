package revision

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// noisy returns a bundle that does not compress below size.
func noisy(t *testing.T, size int) *manifest.Bundle {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	crd := harness.CRD("example.com", "Widget")
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Description = base64.StdEncoding.EncodeToString(noise)
	bundle, err := manifest.New(crd)
	must(t, err)
	return bundle
}

func TestRevisionsAreSplitRestoredMendedAndCollected(t *testing.T) {
	ctx, server := t.Context(), harness.Shared(t, 0)
	set := &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: "set", UID: "uid"}}
	// Each Store is a process that remembers nothing.
	store := func() *Store { return NewStore(server.Client, server.Client, "default") }
	parts := func() []corev1.ConfigMap {
		var list corev1.ConfigMapList
		must(t, server.Client.List(ctx, &list, client.HasLabels{labelOwner}))
		return list.Items
	}
	large, small := noisy(t, 2<<20), noisy(t, 10)
	must(t, store().Put(ctx, set, large))
	stored := parts()
	if len(stored) != 3 || !*stored[0].Immutable {
		t.Fatalf("%d parts", len(stored))
	}
	must(t, store().Put(ctx, set, large))
	if parts()[0].UID != stored[0].UID {
		t.Error("a revision that was there was written again")
	}

	must(t, server.Client.Delete(ctx, &stored[1]))
	if _, err := store().Get(ctx, set, large.Digest()); err == nil {
		t.Error("a revision with a part missing was read")
	}
	stored[1].ResourceVersion, stored[1].BinaryData[dataKey] = "", []byte("damaged")
	must(t, server.Client.Create(ctx, &stored[1]))
	if _, err := store().Get(ctx, set, large.Digest()); err == nil {
		t.Error("a damaged revision was read")
	}
	must(t, store().Put(ctx, set, large))
	restored, err := store().Get(ctx, set, large.Digest())
	if must(t, err); restored.Digest() != large.Digest() {
		t.Errorf("restored %s", restored.Digest())
	}

	must(t, store().Put(ctx, set, small))
	must(t, store().Collect(ctx, set, []string{small.Digest()}))
	if left := parts(); len(left) != 1 || left[0].Annotations[annotationDigest] != small.Digest() {
		t.Errorf("%d parts are left", len(left))
	}
}

func TestFormat1StaysReadable(t *testing.T) {
	packed, err := base64.StdEncoding.DecodeString("H4sIAAAAAAAA/4SRT2vcMBDF7/0Y71rh0vZSdCvtpbQspYUtJeSgSBNHWVsSmpGzm8XfPUjG3oUcotsbzb/3mzMOPjhofCsscfxDHEu29J3uffDiY4CCSX5PmavQVdBRKFTJ3eELdz5+mD5CYSQxzoiBPiOYkaDx5F1Pwh0dzZgG6mwcMStwIluz+hxLgsb1t2q1XL/TULIZLm2gwD70ZTB5C0KtBv6tevAsP69jvzxLG2tjqlvt6oBkLDkoTIszhr7Z1m52mPJEDlpyIQWWmE1Pm7QPNDanMVH4+vvH/vPfLeSIbfZJFmCf/rv3UJBTmx3vHsnWLVOOibL4xepK5I0s/0xXWT4I9ZQxL+9WwcYwrZc6gyUbof5ULcdAmCsDMVJaMxuDaxdm6FCGQcFYS0nI7V4d4EK5cZSYye03cLV6nt+9BAAA//+CVzVOSwIAAA==")
	must(t, err)
	_, err = decode(packed, "sha256:0b7f358132ed4cf21444f0f85951d62629d6f26f69e99bff81fe5e741c189e47")
	must(t, err)
}

func TestOnlyARevisionWithRulesIsStoredInFormat2(t *testing.T) {
	ctx, server := t.Context(), harness.Shared(t, 0)
	set := &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: "rules", UID: "rules"}}
	store := func() *Store { return NewStore(server.Client, server.Client, "default") }
	plain := noisy(t, 10)
	ruled, err := plain.WithRules(v1alpha1.Conversion{CRD: "widgets.example.com", Rules: []v1alpha1.ConversionRule{{From: ".spec.a", When: "self < 1", Drop: true}}})
	must(t, err)
	for format, bundle := range map[string]*manifest.Bundle{"1": plain, "2": ruled} {
		must(t, store().Put(ctx, set, bundle))
		restored, err := store().Get(ctx, set, bundle.Digest())
		must(t, err)
		var part corev1.ConfigMap
		must(t, server.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: partName(set, bundle.Digest(), 0)}, &part))
		if got := restored.CRDs()[0].Rules(); part.Annotations[annotationFormat] != format || !slices.Equal(got, bundle.CRDs()[0].Rules()) {
			t.Errorf("format %s is stored as %s, with the rules %v", format, part.Annotations[annotationFormat], got)
		}
	}
	must(t, store().Collect(ctx, set, nil))
}

func TestPatchesByClusterAreStoredWithTheirRevision(t *testing.T) {
	ctx, server := t.Context(), harness.Shared(t, 0)
	set := &v1alpha1.CRDSet{ObjectMeta: metav1.ObjectMeta{Name: "patches", UID: "patches"}}
	store := func() *Store { return NewStore(server.Client, server.Client, "default") }
	eu := map[string]string{"region": "eu"}
	patch := v1alpha1.Patch{CRD: "*", ClusterSelector: &metav1.LabelSelector{MatchLabels: eu}}
	patch.Patch.Raw = []byte(`"- {op: add, path: /metadata/annotations/note, value: \"<é😀>\\N\"}\n- {op: add, path: /spec/versions/0/schema/openAPIV3Schema/example, value: [1.0, null, 9007199254740993]}"`)
	bundle, err := noisy(t, 10).WithRules(v1alpha1.Conversion{CRD: "widgets.example.com", Rules: []v1alpha1.ConversionRule{{From: ".spec.a", Drop: true}}})
	must(t, err)
	bundle, err = bundle.WithClusterPatches(patch)
	must(t, err)
	want, err := bundle.For(eu)
	must(t, err)

	must(t, store().Put(ctx, set, bundle))
	restored, err := store().Get(ctx, set, bundle.Digest())
	must(t, err)
	variant, err := restored.For(eu)
	must(t, err)
	if got := variant.CRDs()[0]; got.Digest() != want.CRDs()[0].Digest() || got.Object().Annotations["note"] != "<é😀>\u0085" || got.Rules() == nil {
		t.Errorf("the restored variant is %+v", got.Object())
	}
	var part corev1.ConfigMap
	must(t, server.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: partName(set, bundle.Digest(), 0)}, &part))
	if format := part.Annotations[annotationFormat]; format != "3" {
		t.Errorf("it has format %s, which an earlier hub would try to read", format)
	}
	must(t, store().Collect(ctx, set, nil))
}

func TestAPatchWithoutASelectorIsHashedAsItWasReleased(t *testing.T) {
	patch := v1alpha1.Patch{CRD: "*"}
	patch.Patch.Raw = []byte(`[]`)
	if encoded, err := json.Marshal(patch); err != nil || string(encoded) != `{"crd":"*","patch":[]}` {
		t.Errorf("SourceHash covers %s (error %v)", encoded, err)
	}
}

func TestOnlyRulesChangeASourceHashThatWasReleased(t *testing.T) {
	set := &v1alpha1.CRDSet{Spec: v1alpha1.CRDSetSpec{
		Source: v1alpha1.Source{ConfigMap: &v1alpha1.LocalReference{Name: "crds"}}, Cutover: v1alpha1.Cutover{Immediate: true},
	}}
	const released = "0956104a11c8d1ae"
	if got := SourceHash(set); got != released {
		t.Errorf("without rules the hash is %s", got)
	}
	if set.Spec.Conversions = []v1alpha1.Conversion{{CRD: "widgets.example.com"}}; SourceHash(set) == released {
		t.Error("rules have no part in the hash")
	}
}

func TestHistoryKeepsTheLastTenAndFindsThem(t *testing.T) {
	var history []v1alpha1.HistoryEntry
	record := func(n int) {
		rev := v1alpha1.Revision{Digest: fmt.Sprintf("sha256:%02dffffff", n), Origin: fmt.Sprintf("c0ffee%02d", n)}
		history = Record(history, rev, metav1.Time{})
	}
	for _, n := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 11, 5} {
		record(n)
	}
	var got []string
	for _, e := range history {
		got = append(got, fmt.Sprint(e.Number, "=", e.Origin[6:]))
	}
	if want := "12=05 11=11 10=10 9=09 8=08 7=07 6=06 4=04 3=03 2=02"; strings.Join(got, " ") != want || history[1].Outcome != v1alpha1.OutcomeSuperseded {
		t.Errorf("history %v, want %s", got, want)
	}
	for ref, want := range map[string]int64{"7": 7, "07fffff": 7, "sha256:05ffffff": 12, "c0ffee11": 11, "c0ffee0": 0, "1": 0, "": 0} {
		if entry, err := Find(history, ref); entry.Number != want || (err == nil) != (want != 0) {
			t.Errorf("%q: number %d, error %v", ref, entry.Number, err)
		}
	}
}

package source

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	inEU, inProd = "clusterSelector: {matchLabels: {region: eu}}", "clusterSelector: {matchExpressions: [{key: env, operator: In, values: [prod, dr]}]}"
	nameDogs     = "crd: dogs.*, patch: [{op: add, path: /spec/names/shortNames, value: [d]}]"
	alsoEU       = "crd: dogs.*, patch: [{op: add, path: /spec/names/shortNames/-, value: eu}], " + inEU
	alsoProd     = "crd: dogs.*, patch: [{op: add, path: /spec/names/shortNames/-, value: prod}], " + inProd
	dogYears     = "/spec/versions/0/schema/openAPIV3Schema/properties/years"
)

var eu, prod, euProd = map[string]string{"region": "eu"}, map[string]string{"env": "prod"}, map[string]string{"region": "eu", "env": "dr"}

// withPatches loads cats and dogs, and any rules, with the entries of spec.patches.
func withPatches(t *testing.T, rules string, entries ...string) (*manifest.Bundle, error) {
	t.Helper()
	spec := Spec{Patches: make([]v1alpha1.Patch, len(entries))}
	for i, entry := range entries {
		if err := yaml.UnmarshalStrict([]byte("{"+entry+"}"), &spec.Patches[i]); err != nil {
			t.Fatal(err)
		}
	}
	tree := files{"dogs.yaml": crd("Dog"), "cats.yaml": crd("Cat")}
	if rules != "" {
		tree["rules.yaml"] = []byte(rules)
	}
	content, err := fromFiles(t, spec, tree, "", ".")
	if err != nil {
		return nil, err
	}
	return content.Bundle, nil
}

func patched(t *testing.T, entries ...string) *manifest.Bundle {
	t.Helper()
	bundle, err := withPatches(t, "", entries...)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func variantOf(t *testing.T, bundle *manifest.Bundle, labels map[string]string) *manifest.Bundle {
	t.Helper()
	variant, err := bundle.For(labels)
	if err != nil {
		t.Fatal(err)
	}
	return variant
}

func TestAMemberGetsThePatchesThatSelectItInOrder(t *testing.T) {
	t.Parallel()
	// The patch of the cats has no selector, and may follow those of another CRD.
	bundle := patched(t, nameDogs, alsoProd, alsoEU, "crd: cats.*, patch: [{op: add, path: /spec/names/shortNames, value: [c]}]")
	id := func(b *manifest.Bundle) string {
		return compat.NewFinding(b.Get("dogs.example.com"), v1alpha1.RuleDataLoss, "", "v1", ".spec.age", "").ID
	}
	var digests []string
	for want, labels := range map[string]map[string]string{"d": nil, "d eu": eu, "d prod": prod, "d prod eu": euProd} {
		variant := variantOf(t, bundle, labels)
		dogs := variant.Get("dogs.example.com")
		if got := strings.Join(dogs.Object().Spec.Names.ShortNames, " "); got != want || slices.Contains(digests, dogs.Digest()) {
			t.Errorf("%v: the short names are %q, want %q, under a digest of their own", labels, got, want)
		}
		digests = append(digests, dogs.Digest())
		if variant.Digest() != bundle.Digest() || id(variant) != id(patched(t, nameDogs)) {
			t.Errorf("%v: the revision or a finding's ID depends on the variant", labels)
		}
		if variant.Get("cats.example.com") != bundle.Get("cats.example.com") {
			t.Errorf("%v: a CRD that is not patched was copied", labels)
		}
	}
}

func TestMembersWithTheSamePatchesShareABundleForAsLongAsOneHasIt(t *testing.T) {
	t.Parallel()
	bundle := patched(t, nameDogs, alsoEU, alsoProd)
	variant := variantOf(t, bundle, eu)
	if variantOf(t, bundle, map[string]string{"region": "eu", "env": "test"}) != variant || variantOf(t, variant, eu) != variant || variantOf(t, variant, nil) != bundle {
		t.Error("the same patches gave another bundle")
	}
	unused := weak.Make(variant)
	if runtime.GC(); unused.Value() != nil {
		t.Error("a variant that nobody has stays in memory")
	}
	if got := variantOf(t, bundle, eu).Get("dogs.example.com").Object().Spec.Names.ShortNames; !slices.Equal(got, []string{"d", "eu"}) {
		t.Errorf("made again, it has %v", got)
	}
}

func TestTheMeaningOfPatchesByClusterMakesTheRevision(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, entries := range [][]string{
		{nameDogs}, {nameDogs + ", clusterSelector: {}"}, {nameDogs, alsoEU}, {nameDogs, alsoEU, alsoProd}, {nameDogs, alsoProd, alsoEU},
		{nameDogs, strings.Replace(alsoEU, "value: eu", "value: europe", 1)}, {nameDogs, strings.Replace(alsoEU, "region: eu", "region: us", 1)},
	} {
		digest := patched(t, entries...).Digest()
		if seen[digest] {
			t.Errorf("%q is no new revision", entries)
		}
		seen[digest] = true
	}
	respelt := `crd: dogs.*, patch: "# Europe\r\n- value: eu\r\n  path: /spec/names/shortNames/-\r\n  op: add", ` + strings.Replace(inProd, "prod, dr", "dr, prod", 1)
	if patched(t, nameDogs, respelt).Digest() != patched(t, nameDogs, strings.Replace(alsoEU, inEU, inProd, 1)).Digest() {
		t.Error("another spelling is another revision")
	}
}

func TestAPatchThatNoMemberCouldGetIsAnErrorOfTheSet(t *testing.T) {
	t.Parallel()
	for want, entries := range map[string][]string{
		`patches[1]: clusterSelector: "Near" is not a valid`:            {nameDogs, strings.Replace(alsoProd, "In", "Near", 1)},
		`patches[0]: "birds.*" matches no CRD`:                          {strings.Replace(alsoEU, "dogs", "birds", 1), nameDogs},
		"patches[0]: a patch is a list":                                 {"crd: dogs.*, patch: {op: add}, " + inEU},
		"patches[0]: dogs.example.com: add operation does not":          {alsoEU},
		"patches[2]: dogs.example.com: once patched: ":                  {nameDogs, alsoEU, "crd: dogs.*, patch: [{op: add, path: /spec/scoop, value: x}], " + inProd},
		"patches[2]: it has no clusterSelector, and follows patches[1]": {nameDogs, alsoEU, "crd: '*', patch: [{op: add, path: /metadata/labels/a, value: b}]"},
	} {
		_, err := withPatches(t, "", entries...)
		wantError(t, err, invalid, want)
	}
}

func TestPatchesThatDoNotFitTogetherFailOnlyTheMembersThatGetThem(t *testing.T) {
	t.Parallel()
	bundle := patched(t, nameDogs+", "+inEU, alsoProd)
	variantOf(t, bundle, eu)
	variantOf(t, bundle, euProd)
	for range 2 {
		if _, err := bundle.For(prod); err == nil || !strings.Contains(err.Error(), "dogs.example.com: the patch for env in (dr,prod) does not fit") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRulesHaveToFitEveryVariant(t *testing.T) {
	t.Parallel()
	rules := strings.Replace(dogRules, "drop: true", "to: .years", 1)
	add := "crd: dogs.*, patch: [{op: add, path: " + dogYears + ", value: {type: integer}}]"
	remove := "crd: dogs.*, patch: [{op: remove, path: " + dogYears + "}], " + inEU
	const lacks = "rule 1: to: the storage version has no .years"

	_, err := withPatches(t, rules, add+", "+inEU)
	wantError(t, err, invalid, lacks)
	_, err = withPatches(t, rules, add, remove)
	wantError(t, err, invalid, "patches[1]: ")
	wantError(t, err, invalid, "rules.yaml:9: dogs.example.com: "+lacks)

	bundle, err := withPatches(t, rules, add, remove, add+", "+inProd)
	if err != nil {
		t.Fatal(err)
	}
	if variantOf(t, bundle, euProd).Get("dogs.example.com").Rules() == nil {
		t.Error("the variant has lost its rules")
	}
	if _, err := bundle.For(eu); err == nil || !strings.Contains(err.Error(), lacks) {
		t.Errorf("got %v", err)
	}
}

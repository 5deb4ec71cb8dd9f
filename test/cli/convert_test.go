package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	paintRules = `apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata: {name: widgets.example.com}
spec:
  rules:
    - {from: .spec.colour, to: .spec.paint}
    - {from: .spec.legacy, drop: true}
`
	oldWidget = "apiVersion: example.com/v1beta1\nkind: Widget\nmetadata: {name: a}\nspec:\n  colour: red # ours\n  legacy: x\n"
	newWidget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  paint: red # ours\n"
	stranger  = "apiVersion: v1\nkind:   ConfigMap\n"
)

// paintRelease is the flags for a release with rules.
func paintRelease(t *testing.T) []string {
	t.Helper()
	return []string{"-f", release(t, harness.CRD("example.com", "Widget", harness.WithField("paint", "string"))), "-f", harness.TempFile(t, "rules.yaml", []byte(paintRules))}
}

func converter(t *testing.T) func(wantExit int, args ...string) harness.Result {
	source := paintRelease(t)
	return func(wantExit int, args ...string) harness.Result {
		t.Helper()
		return run(t, wantExit, append(append([]string{"convert"}, source...), args...)...)
	}
}

func wantFile(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s: want %q, got %q, %v", name, want, got, err)
	}
}

func TestConvertPrintsChecksAndWrites(t *testing.T) {
	t.Parallel()
	convert := converter(t)
	folder := folderOf(t, map[string][]byte{
		"a/widget.yaml": []byte(stranger + "---\n" + oldWidget), "b.yml": []byte(newWidget), "other.yaml": []byte(stranger),
		".git/widget.yaml": []byte(oldWidget), "widget.txt": []byte(oldWidget),
	})
	widget := filepath.Join(folder, "a", "widget.yaml")

	printed := convert(0, folder)
	if want := "---\n" + stranger + "---\n" + newWidget + "---\n" + newWidget; printed.Stdout != want {
		t.Errorf("want %q, got %v", want, printed)
	}
	check(t, contains(printed.Stderr, widget+":9: Widget a: rule 2 drops .spec.legacy"))
	if checked := convert(2, "--check", folder); checked.Stdout != widget+":4: Widget a\n" {
		t.Errorf("got %v", checked)
	}
	wantFile(t, widget, stranger+"---\n"+oldWidget)

	check(t, contains(convert(0, "--write", folder).Stdout, "Converted 1 of 2 manifests."))
	wantFile(t, widget, stranger+"---\n"+newWidget)
	wantFile(t, filepath.Join(folder, ".git", "widget.yaml"), oldWidget)
	wantFile(t, filepath.Join(folder, "widget.txt"), oldWidget)
	convert(0, "--check", folder)
	check(t, contains(convert(0, "--write", folder).Stdout, "Converted 0 of 2 manifests."))

	piped := harness.Command{Args: append([]string{"convert", "-"}, paintRelease(t)...), Stdin: []byte(oldWidget)}.Run(t)
	if piped.ExitCode != 0 || piped.Stdout != newWidget {
		t.Errorf("got %v", piped)
	}
}

func TestConvertWritesThroughLinksAndKeepsTheMode(t *testing.T) {
	t.Parallel()
	target, folder := harness.TempFile(t, "widget.yaml", []byte(oldWidget)), t.TempDir()
	check(t, os.Chmod(target, 0o754))
	for _, name := range []string{"a.yaml", "b.yaml"} {
		check(t, os.Symlink(target, filepath.Join(folder, name)))
	}
	check(t, os.Symlink(folder, filepath.Join(folder, "loop")))
	check(t, os.Symlink("absent", filepath.Join(folder, "dangling.yaml")))

	result := converter(t)(0, "--write", filepath.Join(folder, "loop"))
	check(t, contains(result.String(), "Converted 1 of 1 manifest.", "loop: skipped a link to a folder", "dangling.yaml: skipped"))
	wantFile(t, target, newWidget)
	info, err := os.Stat(target)
	check(t, err)
	if link, err := os.Readlink(filepath.Join(folder, "a.yaml")); err != nil || link != target || info.Mode() != 0o754 {
		t.Errorf("got the link %q (%v) and the mode %v", link, err, info.Mode())
	}
}

func TestConvertChangesNoFileIfItRefusesOne(t *testing.T) {
	t.Parallel()
	convert := converter(t)
	folder := folderOf(t, map[string][]byte{"a.yaml": []byte(oldWidget), "b\x1b[2J.yaml": []byte(oldWidget + "  shade: dark\n")})
	for _, mode := range []string{"--write", "--check", "--"} {
		result := convert(1, mode, folder)
		check(t, contains(result.Stderr, `b\x1b[2J.yaml:7: Widget a: it would lose .spec.shade`))
		if result.Stdout != "" {
			t.Errorf("got %v", result)
		}
	}
	wantFile(t, filepath.Join(folder, "a.yaml"), oldWidget)

	for args, want := range map[string]string{
		"": "no manifests were given", "absent.yaml": "absent.yaml", "--write -": "cannot edit stdin", "-f - -": "both be read from stdin", "--write --check .": "[check write]",
	} {
		check(t, contains(convert(1, strings.Fields(args)...).Stderr, want))
	}
}

func TestCheckSuggestsRulesAndCreditsThoseItHas(t *testing.T) {
	t.Parallel()
	with := func(fields ...string) string {
		crd := harness.CRD("example.com", "Widget")
		for _, name := range fields {
			harness.WithField(name, "string")(crd)
		}
		return release(t, crd)
	}
	compare := []string{"check", "-f", with("colourName"), "--against", with("colour", "legacy")}
	check(t, contains(run(t, 0, compare...).Stdout, "No rule moves or drops some removed fields of widgets.example.com; --suggest drafts rules"))

	drafts := run(t, 0, append(compare, "--suggest")...).Stdout
	check(t, contains(run(t, 0, append(compare, "-f", harness.TempFile(t, "rules.yaml", []byte(drafts)))...).Stdout, "rule 1 moves it to .spec.colourName", "--suggest"))

	compare = append(compare, "-f", harness.TempFile(t, "rules.yaml", []byte(strings.NewReplacer("# - ", "- ", "#   ", "  ").Replace(drafts))))
	report := run(t, 0, compare...).Stdout
	if err := contains(report, "- v1 .spec.legacy rule 2 drops it and saves its value"); err != nil || strings.Contains(report, "--suggest") || strings.Contains(report, "make sure") {
		t.Errorf("got %s", report)
	}
	if result := run(t, 0, append(compare, "--suggest")...); result.Stdout != "" {
		t.Errorf("got %v", result)
	}
	check(t, contains(run(t, 1, "check", "-f", with(), "--suggest").Stderr, "--against"))
}

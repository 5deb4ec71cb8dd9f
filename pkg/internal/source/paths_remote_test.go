package source

import (
	"fmt"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/internal/source/git"
)

func TestArgumentsNameTheirKindOfSource(t *testing.T) {
	for argument, want := range map[string]string{
		"https://example.com/a/b.git":                  "git https://example.com/a/b.git||",
		"https://me:pw@example.com/b.git//c/d?ref=v/1": "git https://example.com/b.git|c/d|v/1",
		"git::https://example.com/a/_git/b?ref=v1":     "git https://example.com/a/_git/b||v1",
		"git@example.com:a/b//c?ref=v1":                "git git@example.com:a/b|c|v1",
		"ssh://git@example.com/a//c":                   "git ssh://git@example.com/a|c|",
		"oci://example.com/a:v1//c":                    "oci oci://example.com/a:v1|c",
		"https://example.com/a.git/raw/crds.yaml":      "file https://example.com/a.git/raw/crds.yaml|",
		"https://example.com/a.tgz//c?next=//d":        "file https://example.com/a.tgz?next=//d|c",
		"crds//a.yaml":                                 "file crds//a.yaml|",
		"checkout.git":                                 "file checkout.git|",
	} {
		source, err := remoteKind(argument)
		must(t, err)
		address, path := cutArchivePath(argument)
		got := fmt.Sprintf("file %s|%s", address, path)
		switch source := source.(type) {
		case git.Source:
			got = fmt.Sprintf("git %s|%s|%s", source.Spec.URL, source.Spec.Path, source.Spec.Ref)
		case chartOrArtifact:
			got = fmt.Sprintf("oci %s|%s", source.Spec.Ref, source.Spec.Path)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", argument, got, want)
		}
	}
	_, err := remoteKind("https://example.com/a.git?token=s3cret")
	wantError(t, err, invalid, "has the form")
}

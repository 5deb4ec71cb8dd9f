package source

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
)

func TestGitHostThatRequiresMultiACK(t *testing.T) {
	overHTTP := newServer(t, gitserver.Options{RequireMultiACK: true})
	ant := commit(t, overHTTP, "Ant")
	commit(t, overHTTP, "Bee")
	loads(t, gitLoader(v1alpha1.GitSource{URL: overHTTP.URL}), "Bee")
	loads(t, gitLoader(v1alpha1.GitSource{URL: overHTTP.URL, Ref: ant}), "Ant")

	overSSH := newServer(t, gitserver.Options{RequireMultiACK: true, SSH: true})
	commit(t, overSSH, "Cat")
	loads(t, secretLoader(t, overSSH.URL, files{"identity": overSSH.Identity, "known_hosts": overSSH.KnownHosts}), "Cat")
}

func TestGitKnownHostsWithBadLines(t *testing.T) {
	server := newServer(t, gitserver.Options{SSH: true})
	commit(t, server, "Ant")
	with := func(parts ...[]byte) *Loader {
		return secretLoader(t, server.URL, files{"identity": server.Identity, "known_hosts": slices.Concat(parts...)})
	}
	bad := []byte("old.example.com 1024 35 1234567\ncut.example.com ssh-ed25519 AAAA\nlatin.example.com caf\xe9\n")
	loads(t, with(bad, server.KnownHosts, bad), "Ant")
	loads(t, with([]byte("\uFEFF"), bytes.ReplaceAll(server.KnownHosts, []byte("\n"), []byte("\r\n"))), "Ant")
	fails(t, with(bad), invalid, "known_hosts has no key")
	fails(t, with(bad, server.KnownHosts[:60]), invalid, "known_hosts has no key")
}

func TestGitSubmoduleIsNeverSkipped(t *testing.T) {
	inner, outer := gitserver.NewClone(t), gitserver.NewClone(t)
	inner.Commit(nil, "bee.yaml", crd("Bee"))
	outer.Git(nil, "submodule", "add", inner.URL, "crds/upstream")
	outer.Commit(nil, "overlay/kustomization.yaml", []byte("resources: [../crds/upstream]"))
	outer.Commit(nil, "crds/own/ant.yaml", crd("Ant"))
	for _, path := range []string{"crds", "crds/upstream", "crds/upstream/bee.yaml", "overlay"} {
		fails(t, gitLoader(v1alpha1.GitSource{URL: outer.URL, Path: path}), invalid, "crds/upstream is a Git submodule")
	}
	loads(t, gitLoader(v1alpha1.GitSource{URL: outer.URL, Path: "crds/own"}), "Ant")

	folder := []string{filepath.Join(outer.Dir, "crds")}
	content, err := new(Charts).LoadPaths(t.Context(), folder, nil)
	must(t, err)
	wantKinds(t, content, "Ant", "Bee")

	// Both a plain clone and an archive have an empty folder in its place.
	outer.Git(nil, "submodule", "deinit", "--all")
	archive := filepath.Join(t.TempDir(), "release.tar")
	outer.Git(nil, "archive", "--prefix=release/", "--output", archive, "HEAD")
	for _, paths := range [][]string{folder, {archive + "//release/crds"}} {
		_, err = new(Charts).LoadPaths(t.Context(), paths, nil)
		wantError(t, err, invalid, "crds/upstream is a Git submodule")
	}
}

func TestGitLinksAreBoundedByTheRepository(t *testing.T) {
	clone := gitserver.NewClone(t)
	writeTree(t, clone.Dir, files{
		"../outside.yaml": crd("Cat"), "chart/Chart.yaml": []byte("{apiVersion: v2, name: ants, version: 1.0.0}"), "chart/templates/NOTES.txt": nil,
	}, map[string]string{
		"config/crds/ant.yaml": "../../vendor/ant.yaml", "chart/crds": "../config/crds",
		"escape/cat.yaml": "../../outside.yaml", "private/config.yaml": "../.git/config",
	})
	clone.Commit(nil, "vendor/ant.yaml", crd("Ant"))
	loads(t, gitLoader(v1alpha1.GitSource{URL: clone.URL, Path: "config/crds"}), "Ant")
	fails(t, gitLoader(v1alpha1.GitSource{URL: clone.URL, Path: "escape"}), invalid, "leads outside")

	t.Chdir(filepath.Join(clone.Dir, "config", "crds"))
	for _, path := range []string{".", "..", "../../chart", filepath.Join(clone.Dir, "config")} {
		content, err := new(Charts).LoadPaths(t.Context(), []string{path}, nil)
		must(t, err)
		wantKinds(t, content, "Ant")
	}
	for _, link := range []string{"../../escape/cat.yaml", "../../private/config.yaml"} {
		_, err := new(Charts).LoadPaths(t.Context(), []string{filepath.Dir(link)}, nil)
		wantError(t, err, invalid, link+" leads outside")
	}
	must(t, os.WriteFile("broken.yaml", []byte("a: ["), 0o600))
	if _, err := new(Charts).LoadPaths(t.Context(), []string{"."}, nil); err == nil || !strings.HasPrefix(err.Error(), "broken.yaml") {
		t.Errorf("got %v, want the file named from the folder that was given", err)
	}
}

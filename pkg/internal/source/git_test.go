package source

import (
	"bytes"
	"context"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
)

func newServer(t *testing.T, opts gitserver.Options) *gitserver.Server {
	t.Helper()
	server, err := gitserver.New(opts)
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

func commit(t *testing.T, server *gitserver.Server, kind string) string {
	t.Helper()
	hash, err := server.Commit("Add "+kind+"\n\nBecause.", files{"crd.yaml": crd(kind)})
	must(t, err)
	return hash
}

func gitLoader(spec v1alpha1.GitSource) *Loader { return newLoader(v1alpha1.Source{Git: &spec}, Env{}) }

func TestGitRefIsABranchATagOrACommit(t *testing.T) {
	for _, allowCommitFetch := range []bool{false, true} {
		server := newServer(t, gitserver.Options{AllowCommitFetch: allowCommitFetch})
		ant, bee, cat, dog := commit(t, server, "Ant"), commit(t, server, "Bee"), commit(t, server, "Cat"), commit(t, server, "Dog")
		must(t, server.Branch("release/1", bee))
		must(t, server.Tag("light", bee))
		must(t, server.AnnotatedTag("v1", cat, "Release"))
		must(t, server.Branch("both", bee))
		must(t, server.Tag("both", cat))
		kinds := map[string]string{ant: "Ant", bee: "Bee", cat: "Cat", dog: "Dog"}
		for ref, want := range map[string]string{
			"": dog, "main": dog, "release/1": bee, "light": bee, "v1": cat, "refs/tags/both": cat, ant: ant, cat: cat,
		} {
			got := loads(t, gitLoader(v1alpha1.GitSource{URL: server.URL, Ref: ref}), kinds[want])
			if got.Origin != want || got.ChangeCause != "Add "+kinds[want] {
				t.Errorf("ref %q: got %+v, want %s", ref, got, want)
			}
		}
		fails(t, gitLoader(v1alpha1.GitSource{URL: server.URL, Ref: "both"}), invalid, "ambiguous")
		fails(t, gitLoader(v1alpha1.GitSource{URL: server.URL, Ref: ant[:8]}), invalid, "no branch or tag")
	}
}

func TestGitDownloadsEachCommitOnce(t *testing.T) {
	server := newServer(t, gitserver.Options{})
	l := gitLoader(v1alpha1.GitSource{URL: server.URL})
	fails(t, l, invalid, "no commits")

	commit(t, server, "Ant")
	first := loads(t, l, "Ant")
	server.SetDown(true)
	fails(t, l, unfetched, "503")
	server.SetDown(false)
	if loads(t, l, "Ant") != first {
		t.Error("an unchanged commit was parsed again")
	}

	broken, err := server.Commit("Break", files{"crd.yaml": []byte("a: [")})
	must(t, err)
	fails(t, l, invalid, broken)
	fails(t, l, invalid, "crd.yaml")
	commit(t, server, "Bee")
	loads(t, l, "Bee")
	if got := server.Downloads(); got != 3 {
		t.Errorf("got %d downloads for 3 commits", got)
	}
}

func TestPinnedCommitNeedsNoRequestOnceLoaded(t *testing.T) {
	server := newServer(t, gitserver.Options{})
	l := gitLoader(v1alpha1.GitSource{URL: server.URL, Ref: commit(t, server, "Ant")})
	if first := loads(t, l, "Ant"); loads(t, l, "Ant") != first || server.Listings() != 1 {
		t.Errorf("loaded again, with %d listings", server.Listings())
	}
}

func TestMissingCommitIsSoughtAgainOnlyWhenARefMoves(t *testing.T) {
	server := newServer(t, gitserver.Options{})
	l := gitLoader(v1alpha1.GitSource{URL: server.URL, Ref: strings.Repeat("a", 40)})
	for i, kind := range []string{"Ant", "Bee"} {
		commit(t, server, kind)
		fails(t, l, invalid, "on no branch or tag")
		fails(t, l, invalid, "on no branch or tag")
		if got := server.Downloads(); got != i+1 {
			t.Fatalf("got %d downloads, want %d", got, i+1)
		}
	}
}

func TestSilentServerIsEndedByTheContext(t *testing.T) {
	keys := newServer(t, gitserver.Options{SSH: true})
	_, hostKey, _ := bytes.Cut(keys.KnownHosts, []byte(" "))
	for scheme, secret := range map[string]files{
		"https": {"token": []byte("s3cret")},
		"ssh":   {"identity": keys.Identity, "known_hosts": append([]byte("* "), hostKey...)},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			if conn, err := listener.Accept(); err == nil {
				t.Cleanup(func() { _ = conn.Close() })
				_, _ = conn.Read(make([]byte, 1))
			}
		}()
		_, err = secretLoader(t, scheme+"://"+listener.Addr().String()+"/crds", secret).Load(ctx)
		wantError(t, err, unfetched, "context canceled")
		must(t, listener.Close())
	}
}

// Git itself sends deltas and side bands, which gitserver does not.
func TestLoadsFromGitHTTPBackend(t *testing.T) {
	binary, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not on PATH")
	}
	root := t.TempDir()
	env := []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + root, "GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}
	git := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Dir, cmd.Env = root, env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	origin := newServer(t, gitserver.Options{})
	ant, bee := commit(t, origin, "Ant"), commit(t, origin, "Bee")
	must(t, origin.AnnotatedTag("v1", bee, "Release"))
	_, err = origin.Commit("Add more", files{"c.yaml": crd("Cat"), "d/d.yaml": crd("Dog"), "e.yaml": crd("Eel")})
	must(t, err)
	git("clone", "--depth=1", origin.URL, "shallow")
	git("clone", "--bare", origin.URL, "crds.git")
	git("-C", "crds.git", "repack", "-adf")

	backend := httptest.NewServer(&cgi.Handler{Path: binary, Args: []string{"http-backend"}, Env: env})
	defer backend.Close()
	for _, allow := range []string{"false", "true"} {
		git("config", "--file", filepath.Join("crds.git", "config"), "uploadpack.allowReachableSHA1InWant", allow)
		for ref, kinds := range map[string][]string{"": {"Cat", "Dog", "Eel"}, "v1": {"Bee"}, bee: {"Bee"}, ant: {"Ant"}} {
			loads(t, gitLoader(v1alpha1.GitSource{URL: backend.URL + "/crds.git/", Ref: ref}), kinds...)
		}
	}
}

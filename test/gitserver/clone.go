package gitserver

import (
	"bytes"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Clone is a repository on disk that the real git makes and serves.
type Clone struct {
	// URL serves it over plain HTTP, and Dir is its work tree.
	URL, Dir string

	t   testing.TB
	env []string
}

// NewClone makes an empty repository whose default branch is main.
func NewClone(t testing.TB) *Clone {
	t.Helper()
	git, root := need(t, "git"), t.TempDir()
	c := &Clone{Dir: filepath.Join(root, "crds"), t: t, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + root, "GIT_CONFIG_NOSYSTEM=1", "GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1",
		"GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=ada@example.com", "GIT_COMMITTER_NAME=Ada", "GIT_COMMITTER_EMAIL=ada@example.com",
	}}
	run(t, c.env, nil, git, "init", "--initial-branch=main", c.Dir)
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: c.env})
	t.Cleanup(server.Close)
	c.URL = server.URL + "/crds/.git"
	return c
}

// Git runs git in the work tree and returns its output. What it commits or tags is
// signed by signer, unless that is nil.
func (c *Clone) Git(signer *Signer, args ...string) string {
	c.t.Helper()
	before, env := []string{"-C", c.Dir}, c.env
	if signer != nil {
		before = append(before, "-c", "commit.gpgSign=true", "-c", "tag.gpgSign=true", "-c", "gpg.format="+signer.format, "-c", "user.signingKey="+signer.key)
		env = append(signer.env(), env...)
	}
	return strings.TrimSpace(string(run(c.t, env, nil, "git", append(before, args...)...)))
}

// Commit writes a file, commits the whole work tree, and returns the commit's hash.
func (c *Clone) Commit(signer *Signer, name string, data []byte) string {
	c.t.Helper()
	name = filepath.Join(c.Dir, name)
	check(c.t, os.MkdirAll(filepath.Dir(name), 0o700))
	check(c.t, os.WriteFile(name, data, 0o600))
	c.Git(nil, "add", ".")
	c.Git(signer, "commit", "--allow-empty", "-m", "Change "+filepath.Base(name))
	return c.Git(nil, "rev-parse", "HEAD")
}

// Store adds an object of that kind as it is given, and returns its hash.
func (c *Clone) Store(kind, content string) string {
	c.t.Helper()
	return strings.TrimSpace(string(run(c.t, c.env, []byte(content+"\n"), "git", "-C", c.Dir, "hash-object", "-w", "--stdin", "-t", kind)))
}

// need skips a test that lacks a program, except in CI.
func need(t testing.TB, program string) string {
	t.Helper()
	found, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%s is not on PATH", program)
	}
	check(t, err)
	return found
}

func run(t testing.TB, env []string, stdin []byte, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(need(t, program), args...) //nolint:noctx // It also runs in cleanups, once the test's context has ended.
	cmd.Env, cmd.Stdin, cmd.Stderr = env, bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return out
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

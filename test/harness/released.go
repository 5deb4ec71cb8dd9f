package harness

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// exitNoHistory is how hack/released.sh says that Git lacks the commit.
const exitNoHistory = 3

// Release is the last release of crdfleet.
type Release struct {
	// Root is the top folder of its files.
	Root string
	// Binary is for [Command.Binary] and [NewHubOf].
	Binary string
}

var buildRelease = sync.OnceValues(func() (Release, error) {
	root, err := Root()
	if err != nil {
		return Release{}, err
	}
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(root, "hack", "released.sh"))
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return Release{}, fmt.Errorf("building the last release: %w\n%s", err, &stderr)
	}
	folder := strings.TrimSpace(string(out))
	return Release{Root: folder, Binary: filepath.Join(folder, "bin", "crdfleet")}, nil
})

// Released returns the last release, which is built from Git's history into
// .cache on first use. In a checkout without that history the test is skipped.
func Released(t testing.TB) Release {
	t.Helper()
	release, err := buildRelease()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitNoHistory {
		t.Skip(err)
	}
	must(t, err)
	return release
}

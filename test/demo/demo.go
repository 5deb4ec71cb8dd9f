package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	hubName   = "hub"
	namespace = "crdfleet-system"
	setName   = "demo"

	// patience is generous because the servers may be short of CPU.
	patience = 3 * time.Minute
)

var members = []string{"eu", "us", "asia"}

// demo is what the scenes share.
type demo struct {
	// programs has the paths of crdfleet and kubectl.
	programs map[string]string
	// dir is where the commands run. It holds the kubeconfigs.
	dir         string
	first, next release
	rename      rename

	servers map[string]*harness.Server
	hub     *harness.Hub
	git     *gitserver.Server
	// head is the release that Git has.
	head release
}

// newDemo checks its inputs before anything slow is started.
func newDemo(binary, crds string) (*demo, error) {
	d := &demo{servers: map[string]*harness.Server{}}
	binary, err := filepath.Abs(binary)
	if err == nil {
		_, err = exec.LookPath(binary)
	}
	if err != nil {
		return nil, fmt.Errorf("--binary: %w; make demo builds it", err)
	}
	if d.first, d.next, err = releases(crds); err != nil {
		return nil, err
	}
	if d.rename, err = newRename(crds != ""); err != nil {
		return nil, err
	}
	assets, err := harness.Assets("")
	if err != nil {
		return nil, err
	}
	d.programs = map[string]string{"crdfleet": binary, "kubectl": filepath.Join(assets, "kubectl")}
	if d.dir, err = os.MkdirTemp("", "crdfleet-demo-"); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *demo) close() {
	if d.hub != nil {
		d.hub.Close()
	}
	if d.git != nil {
		d.git.Close()
	}
	for _, server := range d.servers {
		server.Stop()
	}
	_ = os.RemoveAll(d.dir)
}

// kubeconfig has a context for every cluster. The hub's is the current one.
func (d *demo) kubeconfig() string { return filepath.Join(d.dir, "kubeconfig") }

func (d *demo) hubLogTail() string {
	if d.hub == nil {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(d.hub.Log()), "\n")
	return "\n\nThe hub's log ends:\n" + strings.Join(lines[max(0, len(lines)-20):], "\n")
}

// await returns once check passes, and says how long that took.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			say("%s after %.1fs.", what, time.Since(started).Seconds())
			return nil
		}
		if ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up after %s: %w", patience, cmp.Or(last, err))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Package cli_test runs the built binary against real API servers.
package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func kubeconfig(t *testing.T, contexts map[string]harness.Access) string {
	t.Helper()
	return harness.TempFile(t, "kubeconfig", harness.Kubeconfig(contexts))
}

func folderOf(t *testing.T, files map[string][]byte) string {
	t.Helper()
	folder := t.TempDir()
	for name, data := range files {
		name = filepath.Join(folder, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(t, os.WriteFile(name, data, 0o600))
	}
	return folder
}

// run runs crdfleet and requires an exit status.
func run(t *testing.T, wantExit int, args ...string) harness.Result {
	t.Helper()
	result := harness.Run(t, args...)
	if result.ExitCode != wantExit {
		t.Fatalf("crdfleet %s: want exit status %d, got %v", strings.Join(args, " "), wantExit, result)
	}
	return result
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// transcript is the output of a process that is still running.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *transcript) waitFor(t *testing.T, parts ...string) {
	t.Helper()
	harness.Eventually(t, func() error { return contains(o.String(), parts...) })
}

// process is a crdfleet that runs until it is signalled or the test ends.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr transcript
}

func start(t *testing.T, kubeconfig string, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.CommandContext(t.Context(), harness.Binary(t), append(args, "--kubeconfig", kubeconfig)...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	check(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

// stop sends a signal and returns the exit status.
func (p *process) stop(t *testing.T, signal os.Signal) int {
	t.Helper()
	check(t, p.cmd.Process.Signal(signal))
	_ = p.cmd.Wait() // The exit status says it all.
	return p.cmd.ProcessState.ExitCode()
}

package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Shell runs a script as a user would in the top folder of the checkout, with crdfleet,
// kubectl and helm, and a kubeconfig of these contexts. It stops at the first command
// that fails, and ends whatever it has left running.
func Shell(t testing.TB, contexts map[string]Access, script string) Result {
	t.Helper()
	root, err := Root()
	must(t, err)
	assets, err := Assets("")
	must(t, err)
	box, err := newSandbox("shell")
	must(t, err)
	defer box.close()
	must(t, os.Symlink(Binary(t), box.path("crdfleet")))
	must(t, os.WriteFile(box.path("kubeconfig"), Kubeconfig(contexts), 0o600))
	tool := filepath.Join(root, "hack", "tool.sh")
	if out, err := exec.CommandContext(t.Context(), tool, "helm", "version").CombinedOutput(); err != nil {
		t.Fatalf("installing helm: %v\n%s", err, out)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 3*Timeout)
	defer cancel()
	prelude := fmt.Sprintf("helm() { %q helm \"$@\"; }\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n", tool)
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", prelude+script)
	path := strings.Join([]string{box.dir, assets, os.Getenv("PATH")}, string(os.PathListSeparator))
	cmd.Dir, cmd.Env = root, append(isolatedEnv(box), "KUBECONFIG="+box.path("kubeconfig"), "PATH="+path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = cmd.Run()
	result := Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
	if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || err != nil && !exited {
		t.Fatalf("running the script: %v\n%v", errors.Join(ctx.Err(), err), result)
	}
	return result
}

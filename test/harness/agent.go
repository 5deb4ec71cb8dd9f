package harness

import (
	"os"
	"os/exec"
	"sync"
	"testing"
)

// Agent is a running "crdfleet agent".
type Agent struct {
	// PID is that of its process.
	PID int
	// Kill ends it with no chance to clean up. It may be called twice.
	Kill func()

	sandbox *sandbox
}

// NewAgent starts an agent that lasts as long as the test, and shows the end of its log
// if the test fails. The two kubeconfigs come after flags, to outrank a pod's.
func NewAgent(t testing.TB, hub, member Access, flags ...string) *Agent {
	t.Helper()
	box, err := newSandbox("agent")
	must(t, err)
	t.Cleanup(box.close)
	must(t, os.WriteFile(box.path("hub"), hub.Kubeconfig(), 0o600))
	must(t, os.WriteFile(box.path("member"), member.Kubeconfig(), 0o600))
	log, err := os.Create(box.path("log"))
	must(t, err)
	defer func() { _ = log.Close() }()

	cmd := exec.Command(Binary(t), append(append([]string{"agent"}, flags...), "--hub-kubeconfig", box.path("hub"), "--kubeconfig", box.path("member"))...)
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, isolatedEnv(box)
	must(t, cmd.Start())
	release, err := box.adopt(cmd.Process)
	must(t, err)
	a := &Agent{PID: cmd.Process.Pid, sandbox: box, Kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended already.
		_ = cmd.Wait()
		release()
	})}
	t.Cleanup(func() {
		if a.Kill(); t.Failed() {
			t.Logf("the agent's log ends:\n%s", box.logTail(30))
		}
	})
	return a
}

// Log returns all that the agent has printed.
func (a *Agent) Log() string {
	data, _ := os.ReadFile(a.sandbox.path("log")) // It is gone after the test.
	return string(data)
}

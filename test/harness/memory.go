package harness

import (
	"testing"

	"github.com/prometheus/procfs"
)

// PeakMemory returns the most bytes that the hub's own process has had resident.
// It skips the test on a system that does not tell.
func (h *Hub) PeakMemory(t testing.TB) uint64 {
	t.Helper()
	process, err := procfs.NewProc(h.cmd.Process.Pid)
	if err != nil {
		t.Skip(err)
	}
	status, err := process.NewStatus()
	must(t, err)
	return status.VmHWM
}

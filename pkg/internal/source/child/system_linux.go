//go:build !race

package child

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// self leads to the running program even once its file has been replaced.
func self() (string, error) { return "/proc/self/exe", nil }

// spent returns processor time, so that a busy node makes no chart invalid.
func spent() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// limitAddressSpace has the kernel refuse one huge allocation, which could fill the
// container between two looks at the heap. RLIMIT_DATA would let it through, as Go
// maps its heap over what it has reserved. If this fails, those looks are what is left.
func limitAddressSpace(more int64) {
	var pages int64
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &pages); err == nil {
		limit := uint64(pages*int64(os.Getpagesize()) + more)
		_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit})
	}
	// A core file would hold the values.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
}

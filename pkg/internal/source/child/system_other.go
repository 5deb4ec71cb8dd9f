//go:build !linux || race

package child

import (
	"os"
	"time"
)

func self() (string, error) { return os.Executable() }

var started = time.Now()

func spent() time.Duration { return time.Since(started) }

// limitAddressSpace leaves memory to the looks at the heap. These systems enforce no
// such limit, and the race detector cannot work under one.
func limitAddressSpace(int64) {}

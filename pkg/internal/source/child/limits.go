package child

import (
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// atOnce is more than one, so that a child which loops holds up no other.
	atOnce = 2
	// jobTime bounds a child's life, and stepTime the work of one [Step].
	jobTime  = 2 * time.Minute
	stepTime = 10 * time.Second

	leastMemory   = 64 << 20
	defaultMemory = 1 << 30
)

// memoryShare returns what one child may take. Together they get half of GOMEMLIMIT,
// which the chart sets to the container's limit.
func memoryShare() int64 {
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return defaultMemory
	}
	return max(leastMemory, limit/2/atOnce)
}

func outputShare(memory int64) int64 { return memory / 4 }

// stepEnd is the reading of [spent] at which the step under way is given up, or zero.
var stepEnd atomic.Int64

// Step gives a child a few seconds until it calls done. It is for code that
// somebody else wrote. In any other process it has no effect.
func Step() (done func()) {
	stepEnd.Store(int64(spent() + stepTime))
	return func() { stepEnd.Store(0) }
}

// confine ends this process when it passes a limit.
func confine(memory int64) {
	debug.SetMemoryLimit(memory / 4 * 3) // so that garbage does not count
	debug.SetGCPercent(200)
	// Go reserves its heap in arenas of 64 MiB, begins at a random place in the first, and
	// may reserve one more to align the next. Threads' stacks count too.
	const unused = 192 << 20
	limitAddressSpace(memory + unused)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for range time.Tick(10 * time.Millisecond) {
			if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(memory) {
				os.Exit(exitMemory)
			}
			if end := stepEnd.Load(); end != 0 && int64(spent()) > end {
				os.Exit(exitTime)
			}
		}
	}()
}

// Package reconnect paces the attempts at something that is meant to last, such as
// a watch or a session with a member.
package reconnect

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Loop calls attempt again and again until ctx ends. The pause in between doubles
// from half a second to longest, and starts afresh after an attempt that lasted
// longer than that. It ends early if the channel that the attempt returned closes.
func Loop(ctx context.Context, longest time.Duration, attempt func() (sooner <-chan struct{})) {
	fresh := wait.Backoff{Duration: min(500*time.Millisecond, longest), Factor: 2, Jitter: 0.3, Cap: longest, Steps: math.MaxInt}
	for pause := fresh; ctx.Err() == nil; {
		began := time.Now()
		sooner := attempt()
		if time.Since(began) > longest {
			pause = fresh
		}
		select {
		case <-ctx.Done():
		case <-sooner:
		case <-time.After(pause.Step()):
		}
	}
}

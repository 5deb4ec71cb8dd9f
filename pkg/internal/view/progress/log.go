package progress

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

const (
	// countInterval keeps a migration's ever-changing count from flooding a log.
	countInterval = 5 * time.Second
	// followed is the most clusters that get lines of their own in a log.
	followed = 5
	// A log that has been silent gets a tally, after pauses that grow between these.
	firstPause   = 20 * time.Second
	longestPause = 5 * time.Minute
)

// logRow prints a cluster's next row, unless that would bury the report. The end of
// work that has reported no progress is left to the report.
func (b *board) logRow(i int, next row) {
	if len(b.rows) > followed || next.done && b.printed[i].IsZero() {
		return
	}
	if b.rows[i].state == next.state && b.rows[i].detail == next.detail && !b.printed[i].IsZero() {
		return
	}
	if b.rows[i].counting() && next.counting() && time.Since(b.printed[i]) < countInterval {
		return
	}
	b.printed[i] = time.Now()
	b.log(fmt.Sprintf("%s: %s: %s", next.cluster, next.state, next.detail))
}

func (b *board) log(text string) {
	_, _ = io.WriteString(b.out, terminal.Escape(text)+"\n")
}

// keepAlive tells a log now and then what the command is waiting for, until it is stopped.
func (b *board) keepAlive() (stop func()) {
	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for pause := firstPause; ; pause = min(3*pause, longestPause) {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
				b.logTally(pause)
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
	}
}

func (b *board) logTally(pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var waiting []string
	var first row
	for i, row := range b.rows {
		if time.Since(b.printed[i]) < pause {
			return
		}
		if !row.done {
			if waiting = append(waiting, row.cluster); len(waiting) == 1 {
				first = row
			}
		}
	}
	if waiting != nil {
		b.log(fmt.Sprintf("%d/%d clusters done; waiting for %s (%s: %s)", len(b.rows)-len(waiting), len(b.rows), report.Names(waiting), first.cluster, first.detail))
	}
}

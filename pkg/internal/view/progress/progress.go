// Package progress runs a command's work on its clusters, and shows how far each has come.
package progress

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// board shows a row for each cluster: redrawn in place on a terminal,
// and otherwise logged sparingly. Failing to show progress is no
// reason to stop half-way, so write errors are ignored.
type board struct {
	out    io.Writer
	screen *terminal.Screen // nil unless out is a terminal

	mu   sync.Mutex
	rows []row
	// printed has the time of each row's last line.
	printed []time.Time
}

type row struct {
	cluster string
	state   v1alpha1.State
	detail  string
	objects v1alpha1.MigrationProgress
	done    bool
}

// counting reports whether objects are being rewritten.
func (r row) counting() bool {
	return r.state == v1alpha1.StateMigrating && r.objects.Total > 0
}

func newBoard(out io.Writer, targets []contexts.Target) *board {
	b := &board{out: out, screen: terminal.NewScreen(out), printed: make([]time.Time, len(targets))}
	for _, target := range targets {
		b.rows = append(b.rows, row{cluster: target.Name, state: v1alpha1.StateProgressing, detail: "working"})
	}
	if b.screen != nil {
		b.redraw()
	}
	return b
}

// update shows work in progress.
func (b *board) update(cluster report.Cluster) { b.set(cluster, false) }

// finish shows a cluster's result.
func (b *board) finish(cluster report.Cluster) { b.set(cluster, true) }

func (b *board) set(cluster report.Cluster, done bool) {
	next := row{cluster: cluster.Name, state: cluster.State, detail: cluster.Progress(), objects: cluster.Migration(), done: done}

	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.rows, func(r row) bool { return r.cluster == cluster.Name })
	if b.rows[i] == next {
		return
	}
	if b.screen == nil {
		b.logRow(i, next)
	}
	if b.rows[i] = next; b.screen != nil {
		b.redraw()
	}
}

func (b *board) redraw() {
	var rows [][]terminal.Text
	for _, row := range b.rows {
		detail := terminal.Faint.Text(row.detail)
		if row.counting() {
			detail = terminal.Plainf("%s %s", terminal.Bar(row.objects.Done, row.objects.Total), row.detail)
		}
		rows = append(rows, []terminal.Text{terminal.Plainf("%s", row.cluster), report.StateText(row.state), detail})
	}
	page := terminal.NewPage(b.out)
	page.Table(nil, rows)
	_ = b.screen.Draw(page.String())
}

// erase makes way for the result.
func (b *board) erase() {
	if b.screen != nil {
		_ = b.screen.Draw("")
	}
}

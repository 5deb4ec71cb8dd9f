package cli

import (
	"io"
	"sync"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// countInterval keeps a migration's ever-changing count from flooding a log.
const countInterval = 5 * time.Second

// progressBoard shows a row for each cluster: redrawn in place on a terminal,
// and otherwise printed whenever it changes. Failing to show progress is no
// reason to stop half-way, so write errors are ignored.
type progressBoard struct {
	out    io.Writer
	screen *terminal.Screen // nil unless out is a terminal

	mu   sync.Mutex
	rows []progressRow
	// printed has the time of each row's last line.
	printed []time.Time
}

type progressRow struct {
	cluster string
	state   v1alpha1.State
	detail  string
	objects v1alpha1.MigrationProgress
}

// counting reports whether objects are being rewritten.
func (r progressRow) counting() bool {
	return r.state == v1alpha1.StateMigrating && r.objects.Total > 0
}

func newProgressBoard(out io.Writer, targets []target) *progressBoard {
	b := &progressBoard{out: out, screen: terminal.NewScreen(out), printed: make([]time.Time, len(targets))}
	for _, target := range targets {
		b.rows = append(b.rows, progressRow{cluster: target.name, state: v1alpha1.StateProgressing, detail: "connecting"})
	}
	if b.screen != nil {
		b.redraw()
	}
	return b
}

func (b *progressBoard) update(i int, cluster report.Cluster) {
	row := progressRow{cluster: cluster.Name, state: cluster.State, detail: cluster.Progress(), objects: cluster.Migration()}

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rows[i] == row {
		return
	}
	if b.screen == nil && b.rows[i].counting() && row.counting() && time.Since(b.printed[i]) < countInterval {
		return
	}
	b.rows[i] = row
	if b.screen != nil {
		b.redraw()
		return
	}
	b.printed[i] = time.Now()
	page := terminal.NewPage(b.out)
	page.Line(plain("%s: %s: %s", row.cluster, row.state, row.detail))
	_, _ = io.WriteString(b.out, page.String())
}

func (b *progressBoard) redraw() {
	var rows [][]terminal.Text
	for _, row := range b.rows {
		detail := terminal.Faint.Text(row.detail)
		if row.counting() {
			detail = plain("%s %s", terminal.Bar(row.objects.Done, row.objects.Total), row.detail)
		}
		rows = append(rows, []terminal.Text{plain("%s", row.cluster), report.StateText(row.state), detail})
	}
	page := terminal.NewPage(b.out)
	page.Table(nil, rows)
	_ = b.screen.Draw(page.String())
}

// erase makes way for the result.
func (b *progressBoard) erase() {
	if b.screen != nil {
		_ = b.screen.Draw("")
	}
}

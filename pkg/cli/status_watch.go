package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hubclient"
	"github.com/crdfleet/crdfleet/pkg/internal/view/status"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// watchStatus shows the status whenever it changes, until it is interrupted.
func watchStatus(cmd *cobra.Command, client *hubclient.Client, output *outputFlag, only string, reader status.Reader) error {
	frames := &framePrinter{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), output: output}
	if !output.isJSON() {
		frames.screen = terminal.NewScreen(frames.stdout)
	}
	return client.Watch(cmd.Context(), func(sets []v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster, lost bool) error {
		return frames.print(status.New(sets, clusters, only).For(reader), lost)
	})
}

// framePrinter redraws a terminal. Elsewhere it prints each frame that differs
// from the one before.
type framePrinter struct {
	stdout, stderr io.Writer
	output         *outputFlag
	screen         *terminal.Screen // nil unless redrawing

	last    string
	wasLost bool
}

func (p *framePrinter) print(report status.Report, lost bool) error {
	frame, err := p.output.render(p.stdout, report)
	if err != nil {
		return err
	}
	const warning = "Cannot watch the hub, so this status may be out of date. Reconnecting."
	if p.screen != nil {
		page := terminal.NewPage(p.stdout)
		if lost {
			page.Line(terminal.Red.Text(warning))
		}
		return p.screen.Draw(page.String() + frame)
	}

	if lost != p.wasLost {
		p.wasLost = lost
		notice := "Reconnected."
		if lost {
			notice = warning
		}
		_, _ = io.WriteString(p.stderr, notice+"\n")
	}
	if frame == p.last {
		return nil
	}
	separator := ""
	if p.last != "" && !p.output.isJSON() {
		separator = "\n--- " + time.Now().Format(time.TimeOnly) + "\n"
	}
	p.last = frame
	_, err = io.WriteString(p.stdout, separator+frame)
	return err
}

package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/hub/heartbeat"
	"github.com/crdfleet/crdfleet/pkg/internal/view/status"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// addHubNamespace is for the commands that tell whether a hub is running.
func addHubNamespace(cmd *cobra.Command, namespace *string) {
	cmd.Flags().StringVarP(namespace, "namespace", "n", defaultNamespace, "namespace of the hub; needed only if you may not list Leases in all namespaces")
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

func newFramePrinter(cmd *cobra.Command, output *outputFlag) *framePrinter {
	p := &framePrinter{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), output: output}
	if !output.isJSON() {
		p.screen = terminal.NewScreen(p.stdout)
	}
	return p
}

func (p *framePrinter) print(report status.Report, pulse heartbeat.Pulse) error {
	frame, err := p.output.render(p.stdout, report.WithPulse(pulse))
	if err != nil {
		return err
	}
	if p.screen != nil {
		return p.screen.Draw(frame)
	}

	if lost := pulse.State == heartbeat.Unreachable || pulse.State == heartbeat.Refused; lost != p.wasLost {
		p.wasLost = lost
		notice := "Reconnected."
		if lost {
			notice = "Cannot watch the hub, so this status may be out of date."
		}
		_, _ = io.WriteString(p.stderr, notice+"\n")
	}
	// Growing older, or failing in other words, is no news.
	gist, err := p.output.render(p.stdout, report.WithPulse(heartbeat.Pulse{State: pulse.State}))
	if err != nil || gist == p.last {
		return err
	}
	separator := ""
	if p.last != "" && !p.output.isJSON() {
		separator = "\n--- " + time.Now().Format(time.TimeOnly) + "\n"
	}
	p.last = gist
	_, err = io.WriteString(p.stdout, separator+frame)
	return err
}

package status

import (
	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// describeWaves shows the rollouts under way, and that of the one set asked for.
func (r Report) describeWaves(page *terminal.Page) {
	var rows [][]terminal.Text
	for _, set := range r.Sets {
		if set.Rollout == nil || set.Rollout.Wave == "" && r.only == "" {
			continue
		}
		for _, wave := range report.Waves(set.Rollout) {
			progress := terminal.Plainf("%s %d/%d synced", terminal.Bar(int64(wave.Synced), int64(max(wave.Clusters, 1))), wave.Synced, wave.Clusters)
			rows = append(rows, []terminal.Text{terminal.Plainf("%s", set.Name), terminal.Plainf("%s", wave.Name), waveText(wave.State), progress})
		}
	}
	if len(rows) > 0 {
		page.Line()
		page.Table([]string{"SET", "WAVE", "STATE", "CLUSTERS"}, rows)
	}
}

func waveText(state v1alpha1.WaveState) terminal.Text {
	style := terminal.Yellow
	switch state {
	case v1alpha1.WavePassed:
		style = terminal.Green
	case v1alpha1.WaveHalted:
		style = terminal.Red
	case v1alpha1.WavePending, v1alpha1.WaveSkipped:
		style = terminal.Faint
	}
	return style.Text(string(state))
}

package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

var chartFlagNames = []string{"values", "release-name", "release-namespace", "kube-version", "api-versions"}

// chartFlags say how the Helm charts among a command's files are rendered.
type chartFlags struct {
	valueFiles, apis []string
	source.Charts
}

func (f *chartFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.valueFiles, "values", nil, "file of values for a Helm chart; may be repeated, and the last wins")
	cmd.Flags().StringVar(&f.Name, "release-name", "", "release name that a chart is rendered with (default: the chart's name)")
	cmd.Flags().StringVar(&f.Namespace, "release-namespace", "", `namespace that a chart is rendered with (default "default")`)
	cmd.Flags().StringVar(&f.KubeVersion, "kube-version", "", "the clusters' version of Kubernetes, for a chart whose CRDs depend on it")
	cmd.Flags().StringSliceVar(&f.apis, "api-versions", nil, "GROUP/VERSION[/KIND] that the clusters have, or with =false lack, for a chart whose CRDs depend on it; may be repeated")
}

func (f *chartFlags) readValues() error {
	for _, name := range f.valueFiles {
		if err := f.AddValues(name); err != nil {
			return fmt.Errorf("--values: %w", err)
		}
	}
	for _, api := range f.apis {
		if err := f.AddAPIVersion(api); err != nil {
			return fmt.Errorf("--api-versions: %w", err)
		}
	}
	return nil
}

// checkUsed fails if the flags were given, and all that was read held no chart.
func (f *chartFlags) checkUsed(cmd *cobra.Command) error {
	if !f.Rendered && firstGiven(cmd, chartFlagNames...) != "" {
		return errors.New("--values, --release-name, --release-namespace, --kube-version and --api-versions are for Helm charts, and the command names no chart")
	}
	return nil
}

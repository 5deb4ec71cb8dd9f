package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/offline"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// objectsFlag names the manifests that check judges.
type objectsFlag struct{ paths []string }

func (f *objectsFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "objects", nil, "manifests to judge under the release, in any form that -f takes; further paths may follow")
}

// takeArgs lets several paths follow the flag, as a shell's pattern gives them.
func (f *objectsFlag) takeArgs(cmd *cobra.Command, args []string) error {
	if len(f.paths) == 0 {
		return cobra.NoArgs(cmd, args)
	}
	f.paths = append(f.paths, args...)
	for _, other := range []string{"filename", "against"} {
		if paths, _ := cmd.Flags().GetStringArray(other); slices.Contains(paths, "-") && slices.Contains(f.paths, "-") {
			return errors.New("--objects and --" + other + " cannot both read stdin")
		}
	}
	return nil
}

// judge returns nil if the flag was not given.
func (f *objectsFlag) judge(cmd *cobra.Command, charts *chartFlags, release *manifest.Bundle, earlier []*manifest.CRD) (*offline.Objects, error) {
	if len(f.paths) == 0 {
		return nil, nil
	}
	found, err := charts.LoadManifests(cmd.Context(), f.paths, cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("--objects: %w", err)
	}
	objects, err := offline.JudgeObjects(release, earlier, found)
	if err != nil {
		return nil, fmt.Errorf("--objects: %w", err)
	}
	return objects, nil
}

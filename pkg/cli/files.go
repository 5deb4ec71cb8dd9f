package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// fileFlags say where a command reads its CRDs.
type fileFlags struct {
	paths                     []string
	include, exclude, patches []string
	charts                    chartFlags
	// like, if set, is a CRDSet whose source the paths stand for. It gives what the flags do not.
	like *v1alpha1.CRDSet
}

func (f *fileFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil,
		"file, folder, archive, chart, URL, oci://REF[//PATH], helm+URL/CHART[@VERSION], REPOSITORY.git[//PATH][?ref=REF], or - for stdin; may be repeated")
	f.charts.addTo(cmd)
	cmd.Flags().StringSliceVar(&f.include, "include", nil, "keep only the CRDs whose names match, with * for any text; may be repeated")
	cmd.Flags().StringSliceVar(&f.exclude, "exclude", nil, "drop the CRDs whose names match; may be repeated")
	cmd.Flags().StringArrayVar(&f.patches, "patch", nil, "JSON patch for the CRDs that match, as CRD=FILE or CRD='[{op: ...}]'; may be repeated")
}

func (f *fileFlags) load(cmd *cobra.Command) (*source.Content, error) {
	content, _, err := f.loadAgainst(cmd, nil)
	if err != nil {
		return nil, err
	}
	return content, f.charts.checkUsed(cmd)
}

// loadAgainst also reads an earlier release, if there is one, and renders,
// selects and patches both alike.
func (f *fileFlags) loadAgainst(cmd *cobra.Command, against []string) (content *source.Content, earlier []*manifest.CRD, err error) {
	if len(f.paths) == 0 {
		return nil, nil, errors.New("no CRDs were given; name a file or a folder with -f")
	}
	spec, err := f.spec(cmd)
	if err != nil {
		return nil, nil, err
	}
	if err := f.charts.readValues(); err != nil {
		return nil, nil, err
	}
	if content, err = f.charts.LoadPaths(cmd.Context(), f.paths, cmd.InOrStdin()); err != nil {
		return nil, nil, err
	}
	if content, err = spec.Refine(content); err != nil {
		if f.like != nil {
			err = fmt.Errorf("with the include, exclude, patches and rules of the hub's set %s: %w", f.like.Name, err)
		}
		return nil, nil, err
	}
	printRemarks(cmd, content)
	if len(against) > 0 {
		if earlier, err = loadEarlier(cmd, &f.charts.Charts, spec, against, nil); err != nil {
			return nil, nil, err
		}
	}
	return content, earlier, nil
}

// printRemarks says what was passed over or left out in loading the content.
func printRemarks(cmd *cobra.Command, content *source.Content) {
	for _, warning := range content.Bundle.Warnings() {
		cmd.PrintErrln("warning: " + warning)
	}
	if content.Note != "" {
		printNote(cmd, "%s", content.Note)
	}
}

// loadEarlier reads --against, as a member with these labels would have had it.
func loadEarlier(cmd *cobra.Command, charts *source.Charts, spec source.Spec, against []string, labels map[string]string) ([]*manifest.CRD, error) {
	whole, err := charts.LoadPaths(cmd.Context(), against, cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	earlier, unfit, err := spec.RefineEarlier(whole, labels)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	for _, err := range unfit {
		printNote(cmd, "%v", err)
	}
	return earlier, nil
}

func (f *fileFlags) spec(cmd *cobra.Command) (spec source.Spec, _ error) {
	if f.like != nil {
		spec = source.SpecOf(f.like)
	}
	if spec.Helm != nil && firstGiven(cmd, chartFlagNames...) == "" {
		charts, err := spec.Charts()
		if err != nil {
			return spec, err
		}
		f.charts.Charts = *charts
	}
	if len(f.include)+len(f.exclude) > 0 {
		spec.Include, spec.Exclude = f.include, f.exclude
	}
	if len(f.patches) > 0 {
		spec.Patches = nil
	}
	for _, flag := range f.patches {
		patch, err := parsePatchFlag(flag)
		if err != nil {
			return spec, fmt.Errorf("--patch: %w", err)
		}
		spec.Patches = append(spec.Patches, patch)
	}
	return spec, nil
}

func parsePatchFlag(flag string) (v1alpha1.Patch, error) {
	crd, value, _ := strings.Cut(flag, "=")
	if crd == "" || value == "" {
		return v1alpha1.Patch{}, fmt.Errorf("%q is not CRD=FILE or CRD='[{op: ...}]'", flag)
	}
	patch := v1alpha1.Patch{CRD: crd}
	patch.Patch.Raw = []byte(value)
	var err error
	if !strings.HasPrefix(strings.TrimSpace(value), "[") {
		patch.Patch.Raw, err = os.ReadFile(value)
	}
	return patch, err
}

package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/setfile"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// releases are what check judges.
type releases struct {
	bundle *manifest.Bundle
	// compare says that an earlier release was named, which may have no CRDs.
	compare bool
	earlier []*manifest.CRD
	// spec is zero unless the release is a CRDSet's, and setChanges has how that differs from an earlier one.
	spec       v1alpha1.CRDSetSpec
	setChanges []string
}

func (r *checkRun) load(cmd *cobra.Command) (releases, error) {
	if err := r.readsStdinOnce(); err != nil {
		return releases{}, err
	}
	set, err := r.crdset.open(cmd)
	if err != nil {
		return releases{}, err
	}
	ofEarlierSet := cmd.Flags().Changed("against-crdset")
	loaded := releases{compare: ofEarlierSet || len(r.against) > 0}
	var content *source.Content
	switch {
	case set != nil:
		loaded.spec = set.Spec
		// The chart flags are then for --objects alone.
		if err = r.files.charts.readValues(); err == nil {
			content, err = r.crdset.load(cmd.Context(), cmd, set, setfile.Access{})
		}
	case ofEarlierSet:
		content, _, err = r.files.loadAgainst(cmd, nil)
	case cmd.Flags().Changed("set"):
		err = errors.New("--set chooses among the CRDSets in a file, and needs --crdset")
	default:
		content, loaded.earlier, err = r.files.loadAgainst(cmd, r.against)
	}
	if err != nil {
		return releases{}, err
	}

	labels, known, err := r.crdset.clusterLabels(cmd, content.Bundle)
	if err != nil {
		return releases{}, err
	} else if !known {
		printNote(cmd, "a patch has a clusterSelector; this is about a member with no labels, and --cluster-labels chooses another")
	}
	if pin := loaded.spec.PinnedRevision; pin != "" && pin != content.Bundle.Digest() {
		printNote(cmd, "set %s is pinned, so its hub does not follow the source that this is about", set.Name)
	}
	if loaded.bundle, err = content.Bundle.For(labels); err != nil {
		return releases{}, set.Fault("spec.patches", err) // Only a set has such patches.
	}
	if ofEarlierSet {
		loaded.earlier, loaded.setChanges, err = r.earlierSet(cmd, set, labels)
	} else if set != nil && loaded.compare {
		loaded.earlier, err = r.earlierSource(cmd, source.SpecOf(set.CRDSet), labels)
	}
	return loaded, err
}

func (r *checkRun) readsStdinOnce() error {
	var readers []string
	for _, flag := range []struct {
		name  string
		paths []string
	}{
		{"--objects", r.objects.paths}, {"-f", r.files.paths}, {"--crdset", []string{r.crdset.path}}, {"--source", r.crdset.standIn},
		{"--against", r.against}, {"--against-crdset", []string{r.againstSet}},
	} {
		if slices.Contains(flag.paths, setfile.Stdin) {
			readers = append(readers, flag.name)
		}
	}
	if len(readers) > 1 {
		return fmt.Errorf("%s and %s cannot both read stdin", readers[0], readers[1])
	}
	return nil
}

// earlierSource reads --against as an earlier content of a set's source.
func (r *checkRun) earlierSource(cmd *cobra.Command, spec source.Spec, labels map[string]string) ([]*manifest.CRD, error) {
	charts, err := spec.Charts()
	if err != nil {
		return nil, err
	}
	return loadEarlier(cmd, charts, spec, r.against, labels)
}

// earlierSet reads --against-crdset. set is nil if the new release is not a CRDSet's.
func (r *checkRun) earlierSet(cmd *cobra.Command, set *setfile.Set, labels map[string]string) (_ []*manifest.CRD, changes []string, _ error) {
	file, err := setfile.Open(r.againstSet, cmd.InOrStdin())
	if err != nil {
		return nil, nil, fmt.Errorf("--against-crdset: %w", err)
	}
	name := r.setName
	// Unless a name was asked for, a file's only set is the earlier one whatever it was called.
	if set != nil && (name != "" || len(file.Names()) > 1) {
		if name = set.Name; !slices.Contains(file.Names(), name) {
			return nil, []string{"it is new"}, nil
		}
	}
	earlier, err := file.Set(name)
	if err != nil {
		return nil, nil, fmt.Errorf("--against-crdset: %w", err)
	}
	content, err := earlier.Load(cmd.Context(), setfile.Access{Root: r.crdset.root, StandIn: r.against, StandInFlag: "--against", Stdin: cmd.InOrStdin()})
	if err != nil {
		return nil, nil, fmt.Errorf("--against-crdset: %w", err)
	}
	bundle, err := content.Bundle.For(labels)
	if err != nil {
		return nil, nil, fmt.Errorf("--against-crdset: %w", earlier.Fault("spec.patches", err))
	}
	if set != nil {
		changes = setfile.Changes(earlier.CRDSet, set.CRDSet)
	}
	return bundle.CRDs(), changes, nil
}

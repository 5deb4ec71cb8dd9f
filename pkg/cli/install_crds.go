package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/manifests"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	// ownSet is the set that the hub's own CRDs belong to.
	ownSet = "crdfleet"
	// ownOrigin comes before the version, in the origin of that set's revisions.
	ownOrigin = "crdfleet "
)

// ownCRDRun installs CRDSet and ManagedCluster with crdfleet's own engine.
type ownCRDRun struct {
	applyRun
	downgrade bool
}

func (r *ownCRDRun) addTo(cmd *cobra.Command) {
	r.applyRun.addTo(cmd, shortTimeout)
	r.clusters.addOneTo(cmd)
	cmd.Flags().BoolVar(&r.downgrade, "downgrade-crds", false, "replace CRDs that a newer crdfleet installed")
}

// install leaves a newer release's CRDs alone. Every hub pod runs it as it starts,
// and in a rolling update an old pod may start after a new one.
func (r *ownCRDRun) install(cmd *cobra.Command) error {
	files, err := ownCRDs()
	if err != nil {
		return err
	}
	bundle, err := manifest.Parse(files...)
	if err != nil {
		return err
	}
	own := currentBuild().Version
	if !r.downgrade {
		newer, err := r.newerRelease(cmd.Context(), own)
		if err != nil {
			return err
		}
		if newer != nil {
			cmd.PrintErrf("Kept the CRDs of crdfleet %s, which is newer than %s; --downgrade-crds replaces them.\n", newer.Original(), own)
			return nil
		}
	}
	fleet, err := r.apply(cmd, crdsync.Set{Name: ownSet, Bundle: bundle, Origin: ownOrigin + own}, crdsync.WaitSynced)
	if err != nil {
		return err
	}
	return verdict(fleet)
}

// newerRelease returns the version that wrote the cluster's CRDs, if it is known
// to be later than own.
func (r *ownCRDRun) newerRelease(ctx context.Context, own string) (*semver.Version, error) {
	ctx, cancel, err := r.timeout.start(ctx)
	if err != nil {
		return nil, err
	}
	defer cancel()
	cfg, err := r.clusters.restConfig()
	if err != nil {
		return nil, err
	}
	cluster, err := member.Connect(cfg, nil)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	crds, err := cluster.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	ours := parseRelease(own)
	for _, crd := range crds {
		marks := stamp.Read(crd)
		theirs := parseRelease(strings.TrimPrefix(marks.Origin, ownOrigin))
		if marks.Set == ownSet && ours != nil && theirs != nil && theirs.GreaterThan(ours) {
			return theirs, nil
		}
	}
	return nil, nil
}

// parseRelease returns nil for a build that has no place among the releases.
func parseRelease(version string) *semver.Version {
	parsed, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	if err != nil {
		return nil
	}
	return parsed
}

func ownCRDs() ([]manifest.File, error) {
	names, err := fs.Glob(manifests.CRDs, "crds/*.yaml")
	if err != nil {
		return nil, err
	}
	files := make([]manifest.File, len(names))
	for i, name := range names {
		data, err := manifests.CRDs.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files[i] = manifest.File{Name: name, Data: data}
	}
	return files, nil
}

func printOwnCRDs(w io.Writer) error {
	files, err := ownCRDs()
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, err := fmt.Fprintf(w, "---\n%s", bytes.TrimPrefix(file.Data, []byte("---\n"))); err != nil {
			return err
		}
	}
	return nil
}

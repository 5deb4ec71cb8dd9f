package adopt

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// release is the stored history of one Helm release.
type release struct {
	// name has the namespace that it installs into, and storage the one that it is kept
	// in. Flux lets them differ.
	name    types.NamespacedName
	store   store
	storage string
	// revisions has the oldest first.
	revisions []revision
}

// revision is what matters of one stored revision. The decoded one is too large to keep.
type revision struct {
	number int
	status common.Status
	crds   map[string]hold
	// switches are the chart's values that look as if they leave its CRDs out.
	switches []string
	// object is nil unless the revision has a CRD of the source.
	object metav1.Object
}

func (r *release) String() string { return "Helm release " + r.name.String() }

func (r *release) newest() revision { return r.revisions[len(r.revisions)-1] }

// hold returns the way in which the last revision with the CRD has it.
func (r *release) hold(crd string) hold {
	for _, rev := range slices.Backward(r.revisions) {
		if how := rev.crds[crd]; how != notHeld {
			return how
		}
	}
	return notHeld
}

// busy fails while Helm works on the release: it would store its own copy again.
func (r *release) busy() error {
	if last := r.newest(); last.status.IsPending() || last.status == common.StatusUninstalling {
		return fmt.Errorf("%s is %s at revision %d; run adopt again once Helm has finished or, if it was interrupted, "+
			"once you have rolled back to a revision that has the CRD", r, last.status, last.number)
	}
	return nil
}

var errNoRelease = errors.New("it holds no release that Helm can read")

// decode hides the driver's errors, which may quote what is stored.
func decode(d driver.Driver, key string) (*helm.Release, error) {
	stored, err := d.Get(key)
	if rel, ok := stored.(*helm.Release); err == nil && ok && rel.Info != nil {
		return rel, nil
	}
	return nil, errNoRelease
}

// strip takes the CRDs that drop picks out of a revision's manifest and hooks.
func strip(rel *helm.Release, drop func(crd string, how hold) bool) (err error) {
	if rel.Manifest, err = without(rel.Manifest, drop); err != nil {
		return err
	}
	var hooks []*helm.Hook
	for _, hook := range rel.Hooks {
		rest, err := without(hook.Manifest, func(crd string, _ hold) bool { return drop(crd, heldInHook) })
		if err != nil {
			return err
		}
		if rest != "" || hook.Manifest == "" {
			hook.Manifest, hooks = rest, append(hooks, hook)
		}
	}
	rel.Hooks = hooks
	return nil
}

func summarize(rel *helm.Release) (revision, error) {
	rev := revision{number: rel.Version, status: rel.Info.Status, crds: map[string]hold{}}
	if rel.Chart != nil {
		rev.switches = switches("", rel.Chart.Values)
	}
	return rev, strip(rel, func(crd string, how hold) bool {
		rev.crds[crd] = max(rev.crds[crd], how)
		return false
	})
}

var crdSwitch = regexp.MustCompile(`(?i)(^|\.)(crds?(\.(enabled?|install|create))?|(install|create|enable|include)_?crds?)$`)

// switches returns the paths of booleans such as crds.enabled among a chart's defaults.
func switches(prefix string, values map[string]any) []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch value := values[key].(type) {
		case map[string]any:
			paths = append(paths, switches(prefix+key+".", value)...)
		case bool:
			if crdSwitch.MatchString(prefix + key) {
				paths = append(paths, prefix+key)
			}
		}
	}
	return paths
}

package plan

import (
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// awaitHelm keeps a migration from beginning while a Helm release needs a retiring
// version. One that is under way looks again before it closes the version.
func (r route) awaitHelm() *stop {
	if r.bridged() && r.stamp().Unfinished == stamp.Migrating {
		return nil
	}
	return r.helmHold()
}

// helmHold keeps a version served in which a release's stored manifest has objects.
// Helm reads them through it, and could neither upgrade nor uninstall the release.
func (r route) helmHold() *stop {
	versions := without(r.open(), r.helmWaived()...)
	if len(versions) == 0 {
		return nil
	}
	census := r.Facts.Census
	if census == nil {
		return &stop{ask: AskCensus{Versions: r.retiring, Required: r.Progress.Objects >= Moved}}
	}
	s := &stop{stage: Hold, cause: AwaitingHelm}
	var releases []string
	for _, version := range versions {
		if use, used := census.Helm[version]; used {
			f := r.helmFinding(version)
			f.Objects, f.Examples = use.Objects, use.Examples
			f.Message = fmt.Sprintf("Helm release %s has %s in %s (%s), and could be neither upgraded nor uninstalled without that version; upgrade it to a chart that uses %s, or waive %s",
				list(use.Releases), excerpt.Count(use.Objects, "object"), version, list(use.Examples), r.to, f.ID)
			s.notes, releases = append(s.notes, f), union(releases, use.Releases)
		}
	}
	if len(releases) == 0 {
		return nil
	}
	storage := r.to
	if r.converts() {
		storage = r.from // A switch would call for a trial at once.
	}
	s.spec, s.subject = r.bridge(storage, r.open()...), list(releases)
	return s
}

func (r route) helmFinding(version string) v1alpha1.Finding {
	return compat.NewFinding(r.Desired, v1alpha1.RuleVersionRemoved, v1alpha1.SeverityWarning, version, `.metadata.annotations["meta.helm.sh/release-name"]`, "")
}

func (r route) helmWaived() []string {
	return slices.DeleteFunc(slices.Clone(r.retiring), func(version string) bool { return !r.Set.waives(r.helmFinding(version)) })
}

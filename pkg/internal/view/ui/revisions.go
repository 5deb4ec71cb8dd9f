package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// mode is a way in which a set does not simply enforce its source.
type mode string

const (
	modeSuspended mode = "Suspended"
	modeObserving mode = "Observing"
	modeRollback  mode = "Rollback"
	modePinned    mode = "Pinned"
)

var modeMeanings = map[mode]string{
	modeSuspended: "the source is not read, and nothing is written or repaired",
	modeObserving: "nothing is written or repaired",
	modeRollback:  "pinned to an earlier revision; the source is not followed",
	modePinned:    "the source is not followed",
}

func (s set) modes() (modes []mode) {
	if s.Spec.Suspend {
		modes = append(modes, modeSuspended)
	}
	if s.Spec.Mode == v1alpha1.ModeObserve {
		modes = append(modes, modeObserving)
	}
	if s.rollingBack() {
		modes = append(modes, modeRollback)
	} else if s.Spec.PinnedRevision != "" {
		modes = append(modes, modePinned)
	}
	return modes
}

// rollingBack tells a pin to an earlier revision from one to the newest.
func (s set) rollingBack() bool {
	history := s.Status.History
	return s.Spec.PinnedRevision != "" && len(history) > 0 && (history[0].Digest != s.Spec.PinnedRevision || history[0].RestoredFrom != 0)
}

// origin names a revision as people know it or, failing that, by its digest.
func (s set) origin(digest string) string {
	known := s.Status.Revision
	if i := slices.IndexFunc(s.Status.History, func(e v1alpha1.HistoryEntry) bool { return e.Digest == digest }); i >= 0 {
		known = &s.Status.History[i].Revision
	}
	if known == nil || known.Digest != digest {
		return excerpt.Digest(digest)
	}
	return cmp.Or(excerpt.Origin(known.Origin), excerpt.Digest(digest))
}

// label puts the digest before an origin that several revisions share, as a ConfigMap's do.
func (s set) label(digest string) string {
	origin := s.origin(digest)
	if slices.ContainsFunc(s.Status.History, func(e v1alpha1.HistoryEntry) bool { return e.Digest != digest && excerpt.Origin(e.Origin) == origin }) && digest != "" {
		return fmt.Sprintf("%.7s %s", excerpt.Digest(digest), origin)
	}
	return origin
}

// describe gives a revision's origin and digest.
func (s set) describe(digest string) string {
	origin, short := s.origin(digest), excerpt.Digest(digest)
	if origin == short {
		return short
	}
	return origin + " (" + short + ")"
}

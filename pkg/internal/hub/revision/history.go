package revision

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

const (
	historyLength = 10
	// shortestPrefix keeps a revision's number from being taken for a digest.
	shortestPrefix = 7
)

// Record returns a copy of history, newest first, with current at its head.
func Record(history []v1alpha1.HistoryEntry, current v1alpha1.Revision, now metav1.Time) []v1alpha1.HistoryEntry {
	history = slices.Clone(history)
	head := v1alpha1.HistoryEntry{Number: 1, Revision: current, Time: now, Outcome: v1alpha1.OutcomeProgressing}
	if len(history) > 0 {
		if history[0].Digest == current.Digest {
			return history
		}
		if history[0].Outcome == v1alpha1.OutcomeProgressing {
			history[0].Outcome = v1alpha1.OutcomeSuperseded
		}
		head.Number = history[0].Number + 1
	}
	history = slices.DeleteFunc(history, func(e v1alpha1.HistoryEntry) bool { return e.Digest == current.Digest })
	return append([]v1alpha1.HistoryEntry{head}, history[:min(len(history), historyLength-1)]...)
}

// LastGood returns the latest revision before the present one that has synced.
func LastGood(history []v1alpha1.HistoryEntry) (v1alpha1.HistoryEntry, bool) {
	for i, entry := range history {
		if i > 0 && entry.Outcome == v1alpha1.OutcomeSynced {
			return entry, true
		}
	}
	return v1alpha1.HistoryEntry{}, false
}

// Find returns the entry that ref names: by its number, or by the start of its
// digest or origin.
func Find(history []v1alpha1.HistoryEntry, ref string) (v1alpha1.HistoryEntry, error) {
	start := strings.TrimPrefix(ref, "sha256:")
	matches := slices.DeleteFunc(slices.Clone(history), func(e v1alpha1.HistoryEntry) bool {
		if len(start) < shortestPrefix {
			return ref != strconv.FormatInt(e.Number, 10) && ref != e.Origin
		}
		return !strings.HasPrefix(strings.TrimPrefix(e.Digest, "sha256:"), start) && !strings.HasPrefix(e.Origin, ref)
	})
	switch len(matches) {
	case 0:
		return v1alpha1.HistoryEntry{}, fmt.Errorf("revision %q is not in the set's history", ref)
	case 1:
		return matches[0], nil
	}
	return v1alpha1.HistoryEntry{}, fmt.Errorf("%q matches %d revisions; give a digest", ref, len(matches))
}

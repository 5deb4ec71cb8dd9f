package revision

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

const historyLength = 10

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

// Before returns the revision that a rollback goes to: the latest earlier one that has
// synced, or else the latest. From a pin, earlier means before the pinned revision first
// came, so that a second rollback does not return to what the first took back.
func Before(history []v1alpha1.HistoryEntry, pin string) (v1alpha1.HistoryEntry, error) {
	earlier := history[min(1, len(history)):]
	if i := slices.IndexFunc(history, func(e v1alpha1.HistoryEntry) bool { return e.Digest == pin }); i >= 0 {
		place := func(e v1alpha1.HistoryEntry) int64 { return cmp.Or(e.RestoredFrom, e.Number) }
		earlier = slices.DeleteFunc(slices.Clone(history), func(e v1alpha1.HistoryEntry) bool { return place(e) >= place(history[i]) })
		slices.SortFunc(earlier, func(a, b v1alpha1.HistoryEntry) int { return cmp.Compare(place(b), place(a)) })
		if len(earlier) == 0 {
			return v1alpha1.HistoryEntry{}, fmt.Errorf("it is pinned to revision %d, and its history has nothing older; crdfleet resume follows the source again", history[i].Number)
		}
	}
	if len(earlier) == 0 {
		return v1alpha1.HistoryEntry{}, errors.New("it has no earlier revision")
	}
	return earlier[max(0, slices.IndexFunc(earlier, func(e v1alpha1.HistoryEntry) bool { return e.Outcome == v1alpha1.OutcomeSynced }))], nil
}

// Find returns the entry that ref names: by its number, by its origin, or by the start of
// its digest or origin. A number that a revision has had is never taken for such a start.
func Find(history []v1alpha1.HistoryEntry, ref string) (v1alpha1.HistoryEntry, error) {
	where := func(test func(v1alpha1.HistoryEntry) bool) []v1alpha1.HistoryEntry {
		return slices.DeleteFunc(slices.Clone(history), func(e v1alpha1.HistoryEntry) bool { return !test(e) })
	}
	number, _ := strconv.ParseInt(ref, 10, 64)
	numbered := number > 0 && ref == strconv.FormatInt(number, 10) && len(history) > 0 && number <= history[0].Number
	matches := where(func(e v1alpha1.HistoryEntry) bool {
		return numbered && e.Number == number || ref != "" && e.Origin == ref
	})
	if start := strings.TrimPrefix(ref, "sha256:"); len(matches) == 0 && !numbered && start != "" {
		matches = where(func(e v1alpha1.HistoryEntry) bool {
			return strings.HasPrefix(strings.TrimPrefix(e.Digest, "sha256:"), start) || strings.HasPrefix(e.Origin, ref)
		})
	}
	switch len(matches) {
	case 0:
		return v1alpha1.HistoryEntry{}, fmt.Errorf("revision %q is not in the set's history, which crdfleet history lists", ref)
	case 1:
		return matches[0], nil
	}
	var named []string
	for _, e := range matches {
		named = append(named, fmt.Sprintf("%d is %s", e.Number, excerpt.Digest(e.Digest)))
	}
	return v1alpha1.HistoryEntry{}, fmt.Errorf("%q matches %d revisions (%s); give a number, or more of a digest", ref, len(matches), strings.Join(named, ", "))
}

// Package stamp reads and writes the marks that crdfleet leaves on a member's
// CRDs. They let metadata alone prove that there is nothing to do, also to a
// process that has just started.
//
// The marks are stored on users' clusters: their keys and meanings are for good.
package stamp

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// FieldManager is the name that crdfleet writes under.
const FieldManager = "crdfleet"

const (
	keyDigest      = "crdfleet.io/digest"
	keyGeneration  = "crdfleet.io/generation"
	keyUID         = "crdfleet.io/uid"
	keyUnfinished  = "crdfleet.io/unfinished"
	keyUnsupported = "crdfleet.io/unsupported"
	keyPrevious    = "crdfleet.io/previous-storage"
	keyOrigin      = "crdfleet.io/origin"
)

// Unfinished names the work that is left on a CRD.
type Unfinished string

const (
	// Establishing marks a CRD whose names the server has yet to accept and serve.
	Establishing Unfinished = "Establishing"
	// Held marks a CRD that waits for a status gate or a conversion webhook.
	Held Unfinished = "Held"
	// Migrating marks a CRD whose objects are being moved off a version.
	Migrating Unfinished = "Migrating"
	// Unmigrated marks a CRD that is as the manifest says, and on which the policy
	// has left objects in an old version. Only another policy has work left.
	Unmigrated Unfinished = "Unmigrated"
)

// Unsupported names the fields of the manifest that a server version dropped.
type Unsupported struct {
	ServerVersion, Fields string
}

// Stamp is what crdfleet's last write said about a CRD.
type Stamp struct {
	// Set controls the CRD.
	Set string
	// Digest is that of the manifest which the write was heading for.
	Digest string
	// Generation is the one that the write produced. The digest survives an edit
	// of the spec; the generation does not.
	Generation int64
	// UID tells the CRD from a copy of it, which starts again at generation 1.
	UID types.UID
	// Unfinished is empty once nothing is left to do.
	Unfinished Unfinished
	// PreviousStorage is the version that an unfinished migration switched from.
	PreviousStorage string
	// Unsupported is zero if the server kept the whole manifest.
	Unsupported Unsupported
	// Origin and ChangeCause describe the revision that brought Digest.
	Origin, ChangeCause string
}

// Read returns the stamp on a CRD. Marks that are missing or garbled read as zero.
func Read(crd *metav1.ObjectMeta) Stamp {
	generation, _ := strconv.ParseInt(crd.Annotations[keyGeneration], 10, 64)
	server, dropped, _ := strings.Cut(crd.Annotations[keyUnsupported], ": ")
	return Stamp{
		Unsupported:     Unsupported{ServerVersion: server, Fields: dropped},
		Set:             crd.Labels[v1alpha1.LabelSet],
		Digest:          crd.Annotations[keyDigest],
		Generation:      generation,
		UID:             types.UID(crd.Annotations[keyUID]),
		Unfinished:      Unfinished(crd.Annotations[keyUnfinished]),
		PreviousStorage: crd.Annotations[keyPrevious],
		Origin:          crd.Annotations[keyOrigin],
		ChangeCause:     crd.Annotations[v1alpha1.AnnotationChangeCause],
	}
}

// Finished reports whether the stamped write left the CRD as the manifest says.
func (s Stamp) Finished() bool {
	return s.Unfinished == "" || s.Unfinished == Unmigrated
}

// Intact reports whether the spec is still what the stamped write left.
func (s Stamp) Intact(crd *metav1.ObjectMeta) bool {
	return s.Generation == crd.Generation && s.UID == crd.UID
}

// Write puts s on a CRD, in place of any other stamp. The zero Stamp takes
// every mark off.
func (s Stamp) Write(crd *metav1.ObjectMeta) {
	generation := ""
	if s.Generation != 0 {
		generation = strconv.FormatInt(s.Generation, 10)
	}
	unsupported := ""
	if s.Unsupported.Fields != "" {
		unsupported = s.Unsupported.ServerVersion + ": " + s.Unsupported.Fields
	}
	put(&crd.Labels, v1alpha1.LabelSet, s.Set)
	put(&crd.Annotations, keyDigest, s.Digest)
	put(&crd.Annotations, keyGeneration, generation)
	put(&crd.Annotations, keyUID, string(s.UID))
	put(&crd.Annotations, keyUnfinished, string(s.Unfinished))
	put(&crd.Annotations, keyUnsupported, unsupported)
	put(&crd.Annotations, keyPrevious, s.PreviousStorage)
	put(&crd.Annotations, keyOrigin, s.Origin)
	put(&crd.Annotations, v1alpha1.AnnotationChangeCause, s.ChangeCause)
}

func put(m *map[string]string, key, value string) {
	switch {
	case value == "":
		delete(*m, key)
	case *m == nil:
		*m = map[string]string{key: value}
	default:
		(*m)[key] = value
	}
}

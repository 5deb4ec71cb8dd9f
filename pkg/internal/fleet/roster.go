package fleet

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
)

// Roster notes which incarnation of each of a set's CRDs a member has: a hash of the
// UID under a hash of the name. The hub stores it, and so notices a deletion even if the
// CRD was back before anyone looked.
type Roster map[uint64]uint32

const (
	// gone stands for no incarnation. Any other has the bit exists, and the bit ours if
	// the set controls it.
	gone, exists, ours = 0, 1, 2
	// entrySize is that of an encoded entry.
	entrySize = 8 + 4
)

func hash(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // A hash takes any bytes.
	return h.Sum64()
}

// sightings returns what a pass has seen. It says nothing of the other CRDs.
func sightings(result member.Result) Roster {
	seen := Roster{}
	for _, crd := range result.CRDs {
		if crd.Sighting == (member.Sighting{}) {
			continue
		}
		incarnation := uint32(hash(string(crd.UID)))&^ours | exists
		if crd.Gone {
			incarnation = gone
		} else if crd.Ours {
			incarnation |= ours
		}
		seen[hash(crd.Name)] = incarnation
	}
	return seen
}

// DecodeRoster reads what Encode wrote.
func DecodeRoster(encoded []byte) Roster {
	r := Roster{}
	for ; len(encoded) >= entrySize; encoded = encoded[entrySize:] {
		r[binary.BigEndian.Uint64(encoded)] = binary.BigEndian.Uint32(encoded[8:])
	}
	return r
}

// Encode returns equal bytes for equal rosters.
func (r Roster) Encode() (encoded []byte) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		encoded = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(encoded, name), r[name])
	}
	return encoded
}

// Update returns the roster of the named CRDs after some sightings, and those of them
// that have been deleted since.
func (r Roster) Update(crds []string, seen Roster) (next Roster, deleted []string) {
	next = Roster{}
	for _, crd := range crds {
		key := hash(crd)
		now, sighted := seen[key]
		if !sighted {
			now = r[key]
		}
		// One that has only lost its label is still watched over.
		same := now|ours == r[key]
		if now&ours != 0 || same {
			next[key] = now | ours
		}
		if r[key] != gone && !same {
			deleted = append(deleted, crd)
		}
	}
	return next, deleted
}

// Package inventory finds out which content of which CRD each cluster has. It
// only lists and gets.
package inventory

import (
	"cmp"
	"maps"
	"slices"
)

// Inventory is what a number of clusters have. Its JSON form is a contract with scripts.
type Inventory struct {
	Clusters []Cluster `json:"clusters"`
	CRDs     []CRD     `json:"crds"`
}

// Cluster is one that was asked.
type Cluster struct {
	Name string `json:"name"`
	// Error says why it could not be read. It then appears under no CRD.
	Error string `json:"error,omitempty"`
}

// CRD is a name that at least one cluster has.
type CRD struct {
	Name string `json:"name"`
	// Variants has the most widespread first.
	Variants []Variant `json:"variants"`
	// MissingFrom names the clusters that were read and lack the CRD.
	MissingFrom []string `json:"missingFrom"`
}

// Variant is one content of a CRD, and where it is.
type Variant struct {
	Content
	Clusters []Copy `json:"clusters"`
}

// Reading is the outcome of [Reader.Read] on one cluster.
type Reading struct {
	Cluster   string
	Sightings []Sighting
	Err       error
}

// New groups readings by CRD and content. Clusters keep their order.
func New(readings []Reading) Inventory {
	inventory := Inventory{Clusters: []Cluster{}, CRDs: []CRD{}}
	var read []string
	variants := map[string][]Variant{}
	for _, reading := range readings {
		if reading.Err != nil {
			inventory.Clusters = append(inventory.Clusters, Cluster{Name: reading.Cluster, Error: reading.Err.Error()})
			continue
		}
		inventory.Clusters = append(inventory.Clusters, Cluster{Name: reading.Cluster})
		read = append(read, reading.Cluster)
		for _, seen := range reading.Sightings {
			known := variants[seen.crd]
			i := slices.IndexFunc(known, func(v Variant) bool { return v.Digest == seen.content.Digest })
			if i < 0 {
				i, known = len(known), append(known, Variant{Content: seen.content})
			}
			seen.here.Name = reading.Cluster
			known[i].Clusters = append(known[i].Clusters, seen.here)
			variants[seen.crd] = known
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variants)) {
		crd := CRD{Name: name, Variants: variants[name], MissingFrom: lacking(read, variants[name])}
		slices.SortStableFunc(crd.Variants, func(a, b Variant) int { return cmp.Compare(len(b.Clusters), len(a.Clusters)) })
		inventory.CRDs = append(inventory.CRDs, crd)
	}
	return inventory
}

func lacking(clusters []string, variants []Variant) []string {
	have := map[string]bool{}
	for _, variant := range variants {
		for _, here := range variant.Clusters {
			have[here.Name] = true
		}
	}
	return slices.DeleteFunc(append([]string{}, clusters...), func(name string) bool { return have[name] })
}

// Unread returns the clusters that could not be read.
func (inv Inventory) Unread() []Cluster {
	return slices.DeleteFunc(slices.Clone(inv.Clusters), func(c Cluster) bool { return c.Error == "" })
}

// Uncounted returns a line for each count of objects that failed.
func (inv Inventory) Uncounted() []string {
	var failures []string
	for _, crd := range inv.CRDs {
		for _, variant := range crd.Variants {
			for _, here := range variant.Clusters {
				if here.Error != "" {
					failures = append(failures, here.Name+": "+crd.Name+": "+here.Error)
				}
			}
		}
	}
	return failures
}

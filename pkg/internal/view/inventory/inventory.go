// Package inventory finds out which content of which CRD each cluster has. It
// only lists and gets.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/connect/contexts"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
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

// Take reads all targets at once. The reader bounds the memory that takes.
func Take(ctx context.Context, targets []contexts.Target, patterns Patterns, countObjects bool) Inventory {
	reader := newReader(patterns, countObjects)
	return group(contexts.Each(targets, func(target contexts.Target) reading {
		read := reading{cluster: target.Name}
		cfg, err := target.Config()
		if err == nil {
			read.sightings, err = reader.Read(ctx, cfg)
		}
		if err != nil {
			read.err = cmp.Or(context.Cause(ctx), err)
		}
		return read
	}))
}

// reading is what one cluster showed.
type reading struct {
	cluster   string
	sightings []sighting
	err       error
}

// group sorts readings by CRD and content. Clusters keep their order.
func group(readings []reading) Inventory {
	inventory := Inventory{Clusters: []Cluster{}, CRDs: []CRD{}}
	var read []string
	variants := map[string][]Variant{}
	for _, reading := range readings {
		if reading.err != nil {
			inventory.Clusters = append(inventory.Clusters, Cluster{Name: reading.cluster, Error: reading.err.Error()})
			continue
		}
		inventory.Clusters = append(inventory.Clusters, Cluster{Name: reading.cluster})
		read = append(read, reading.cluster)
		for _, seen := range reading.sightings {
			known := variants[seen.crd]
			i := slices.IndexFunc(known, func(v Variant) bool { return v.Digest == seen.content.Digest })
			if i < 0 {
				i, known = len(known), append(known, Variant{Content: seen.content})
			}
			seen.here.Name = reading.cluster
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

// Gaps returns an error for whatever could not be seen, so that no script takes a
// part of the answer for all of it.
func (inv Inventory) Gaps() error {
	var gaps []error
	var unread []string
	for _, cluster := range inv.Unread() {
		unread = append(unread, cluster.Name)
	}
	if len(unread) > 0 {
		gaps = append(gaps, fmt.Errorf("could not read %s", excerpt.List(unread, listLimit)))
	}
	if failed := len(inv.Uncounted()); failed > 0 {
		gaps = append(gaps, fmt.Errorf("%s of objects failed", excerpt.Count(failed, "count")))
	}
	return errors.Join(gaps...)
}

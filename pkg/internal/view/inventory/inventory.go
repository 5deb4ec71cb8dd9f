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

	"golang.org/x/sync/errgroup"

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
	// Agent says that it is known by its agent's report. That has only the CRDs which
	// sets control, so the cluster is never said to lack one.
	Agent bool `json:"agent,omitempty"`
	// Stale says why that report may be out of date.
	Stale string `json:"stale,omitempty"`
	// Omitted counts the CRDs that did not fit in it.
	Omitted int `json:"omitted,omitempty"`
}

// doubt says why an agent's report is not the whole of what sets control there now.
func (c Cluster) doubt() string {
	if c.Stale == "" && c.Omitted > 0 {
		return excerpt.Count(c.Omitted, "CRD") + " did not fit in its agent's report"
	}
	return c.Stale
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

// Take reads all targets at once, and the agents' reports a few at a time. The reader
// bounds the memory that takes.
func Take(ctx context.Context, targets []contexts.Target, agents []Agent, patterns Patterns, countObjects bool) Inventory {
	// These come first, since a dead cluster uses up all of the time.
	reported := make([]reading, len(agents))
	var requests errgroup.Group
	requests.SetLimit(reportsAtOnce)
	for i, agent := range agents {
		requests.Go(func() error {
			reported[i] = agent.read(ctx, patterns, countObjects)
			return nil
		})
	}
	_ = requests.Wait() // Each reading has its own error.

	reader := newReader(patterns, countObjects)
	return group(append(contexts.Each(targets, func(target contexts.Target) reading {
		read := reading{cluster: Cluster{Name: target.Name}}
		cfg, err := target.Config()
		if err == nil {
			read.sightings, err = reader.Read(ctx, cfg)
		}
		if err != nil {
			read.cluster.Error = cmp.Or(context.Cause(ctx), err).Error()
		}
		return read
	}), reported...))
}

const reportsAtOnce = 16

// reading is what one cluster showed. It has no sightings if that has an error.
type reading struct {
	cluster   Cluster
	sightings []Sighting
}

// group sorts readings by CRD and content. Clusters keep their order.
func group(readings []reading) Inventory {
	inventory := Inventory{Clusters: []Cluster{}, CRDs: []CRD{}}
	var read []string
	variants := map[string][]Variant{}
	for _, reading := range readings {
		inventory.Clusters = append(inventory.Clusters, reading.cluster)
		if reading.cluster.Error == "" && !reading.cluster.Agent {
			read = append(read, reading.cluster.Name)
		}
		for _, seen := range reading.sightings {
			known := variants[seen.CRD]
			i := slices.IndexFunc(known, func(v Variant) bool { return v.equal(seen.Content) })
			if i < 0 {
				i, known = len(known), append(known, Variant{Content: seen.Content})
			}
			seen.Here.Name = reading.cluster.Name
			known[i].Clusters = append(known[i].Clusters, seen.Here)
			variants[seen.CRD] = known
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

func (inv Inventory) namesOf(match func(Cluster) bool) (names []string) {
	for _, cluster := range inv.Clusters {
		if match(cluster) {
			names = append(names, cluster.Name)
		}
	}
	return names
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
	if unread := inv.namesOf(func(c Cluster) bool { return c.Error != "" }); len(unread) > 0 {
		gaps = append(gaps, fmt.Errorf("could not read %s", excerpt.List(unread, listLimit)))
	}
	if doubtful := inv.namesOf(func(c Cluster) bool { return c.doubt() != "" }); len(doubtful) > 0 {
		gaps = append(gaps, fmt.Errorf("the agent's report is stale or incomplete for %s", excerpt.List(doubtful, listLimit)))
	}
	if failed := len(inv.Uncounted()); failed > 0 {
		gaps = append(gaps, fmt.Errorf("%s of objects failed", excerpt.Count(failed, "count")))
	}
	return errors.Join(gaps...)
}

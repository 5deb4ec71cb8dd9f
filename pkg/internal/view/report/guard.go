package report

import (
	"errors"
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/guard"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

// Guarding reports the installing or removing of the guard. Its JSON form is a contract with scripts.
type Guarding struct {
	Clusters []GuardedCluster `json:"clusters"`
	LeftOut  LeftOut          `json:"leftOut,omitempty"`
}

// GuardedCluster is how that has left one cluster.
type GuardedCluster struct {
	Name    string `json:"name"`
	Guarded bool   `json:"guarded"`
	// Message says why a cluster cannot have the guard, which is no error.
	Message string `json:"message,omitempty"`
	Error   string `json:"error,omitempty"`
}

// NewGuardedCluster reports what [guard.Install] returned, or [guard.Remove].
func NewGuardedCluster(name string, installs bool, err error) GuardedCluster {
	c := GuardedCluster{Name: name, Guarded: installs && err == nil}
	if errors.Is(err, guard.ErrUnsupported) {
		c.Message = err.Error()
	} else if err != nil {
		c.Error = err.Error()
	}
	return c
}

// Err names the clusters on which it failed.
func (g Guarding) Err() error {
	return unfinished(g.Clusters, func(c GuardedCluster) (string, bool) { return c.Name, c.Error != "" })
}

func unfinished[T any](clusters []T, failed func(T) (name string, failed bool)) error {
	var names []string
	for _, cluster := range clusters {
		if name, failed := failed(cluster); failed {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("did not finish on %s", excerpt.List(names, keepClusters))
	}
	return nil
}

// Describe writes the report as text.
func (g Guarding) Describe(page *terminal.Page) {
	for _, c := range g.Clusters {
		outcome := terminal.Yellow.Text("unguarded")
		switch {
		case c.Error != "":
			outcome = terminal.Red.Text(c.Error)
		case c.Message != "":
			outcome = terminal.Yellow.Text("unguarded; " + c.Message)
		case c.Guarded:
			outcome = terminal.Green.Text("guarded")
		}
		page.Line(terminal.Bold.Text(c.Name+":"), outcome)
	}
	g.LeftOut.describe(page)
}

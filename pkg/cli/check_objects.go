package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdfleet/crdfleet/pkg/internal/offline"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// objectsFlag names the manifests that check judges.
type objectsFlag struct {
	paths []string
	// starts has each use of a flag that takes a path, with the number of arguments before it.
	starts []pathFlagUse
}

type pathFlagUse struct {
	name string
	args int
}

// watchedValue tells of each use of a flag.
type watchedValue struct {
	pflag.Value
	used func()
}

func (v watchedValue) Set(text string) error {
	v.used()
	return v.Value.Set(text)
}

// watchedList is a watchedValue that still shows its items, for the commands that a report offers.
type watchedList struct {
	watchedValue
	pflag.SliceValue
}

// addTo needs the other flags that take paths to be there already.
func (f *objectsFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "objects", nil, "manifests to judge under the release, in any form that -f takes; further paths may follow")
	for _, name := range []string{"filename", "against", "crdset", "against-crdset", "source", "objects"} {
		flag := cmd.Flags().Lookup(name)
		watched := watchedValue{flag.Value, func() { f.starts = append(f.starts, pathFlagUse{name, cmd.Flags().NArg()}) }}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			flag.Value = watchedList{watched, list}
		} else {
			flag.Value = watched
		}
	}
}

// takeArgs lets several paths follow the flag, as a shell's pattern gives them.
func (f *objectsFlag) takeArgs(cmd *cobra.Command, args []string) error {
	if len(f.paths) == 0 {
		return cobra.NoArgs(cmd, args)
	}
	// In -f crds/*.yaml, all files but the first would be taken for manifests, and their kinds go unjudged.
	for i, arg := range args {
		follows := ""
		for _, use := range f.starts {
			if use.args <= i {
				follows = use.name
			}
		}
		if follows != "objects" {
			return fmt.Errorf("%s does not follow --objects; -f and --against take one path each, so repeat the flag, or name a folder", arg)
		}
	}
	f.paths = append(f.paths, args...)
	return nil
}

// judge returns nil if the flag was not given.
func (f *objectsFlag) judge(cmd *cobra.Command, charts *chartFlags, release *manifest.Bundle, earlier []*manifest.CRD) (*offline.Objects, error) {
	if len(f.paths) == 0 {
		return nil, nil
	}
	found, err := charts.LoadManifests(cmd.Context(), f.paths, cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("--objects: %w", err)
	}
	objects, err := offline.JudgeObjects(release, earlier, found)
	if err != nil {
		return nil, fmt.Errorf("--objects: %w", err)
	}
	return objects, nil
}

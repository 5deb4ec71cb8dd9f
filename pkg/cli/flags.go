package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/runtime"

	"github.com/crdfleet/crdfleet/pkg/crdsync"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   string
	allowed []string
	// given tells a value that the user chose from the default.
	given bool
}

// addFlag adds the flag to cmd. The first of allowed is the default.
func (c *choice) addFlag(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) {
	c.value, c.allowed = allowed[0], allowed
	cmd.Flags().VarP(c, name, shorthand, usage)
	runtime.Must(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	i := slices.IndexFunc(c.allowed, func(word string) bool { return strings.EqualFold(word, value) })
	if i < 0 {
		return errors.New("must be " + strings.Join(c.allowed, " or "))
	}
	c.value, c.given = c.allowed[i], true
	return nil
}

// Defaults of --timeout.
const (
	shortTimeout = 5 * time.Minute
	// migrationTimeout leaves time to rewrite many objects, and still ends a
	// script that waits for a webhook which nobody deploys.
	migrationTimeout = time.Hour
)

// timeoutFlag is --timeout.
type timeoutFlag struct{ limit time.Duration }

func (f *timeoutFlag) addTo(cmd *cobra.Command, byDefault time.Duration) {
	cmd.Flags().DurationVar(&f.limit, "timeout", byDefault, "how long to wait before giving up; 0 is for ever")
}

// start returns a context that ends when the time is up.
func (f *timeoutFlag) start(ctx context.Context) (context.Context, context.CancelFunc, error) {
	switch {
	case f.limit < 0:
		return nil, nil, errors.New("--timeout may not be negative")
	case f.limit == 0:
		return ctx, func() {}, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.limit, fmt.Errorf("gave up after %s (--timeout)", f.limit))
	return ctx, cancel, nil
}

// settleFlag is --migration-settle.
type settleFlag struct{ given time.Duration }

func (f *settleFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.given, "migration-settle", crdsync.DefaultMigrationSettle,
		"how long to wait for writes in flight before a version, a field or a CRD goes; keep it above the API servers' --request-timeout")
}

// duration returns the wait in the engine's terms, where zero means the default.
func (f *settleFlag) duration() (time.Duration, error) {
	if f.given < 0 {
		return 0, errors.New("--migration-settle may not be negative")
	}
	return max(f.given, time.Nanosecond), nil
}

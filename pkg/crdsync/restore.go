package crdsync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/member"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/migrate"
)

// RestoreOptions tune Restore. The zero value is ready to use.
type RestoreOptions struct {
	// CRDs names those whose objects are meant. The default is all that any set controls.
	CRDs []string
	// Discard removes the saved values in place of putting them back.
	Discard bool
	// DryRun only counts.
	DryRun bool
}

// Restored is what became of the saved values of one CRD's objects.
type Restored struct {
	CRD string `json:"name"`
	// Objects is the number that were changed, and Values the number that they got back.
	Objects int64 `json:"objects"`
	Values  int64 `json:"values"`
	// Left is the number of values that stay saved, since the schema has no place for
	// them or their field is set.
	Left int64 `json:"left"`
}

// Restore puts back the values that conversions and waivers have saved in objects,
// wherever the live schema can hold them and their field is unset. It goes on after an
// error, and the results say what was done all the same. It is safe to call again.
func Restore(ctx context.Context, cfg *rest.Config, opts RestoreOptions) ([]Restored, error) {
	m, err := member.Connect(cfg, nil)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	snapshot, err := m.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.Compact(slices.Sorted(slices.Values(opts.CRDs)))
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(snapshot))
	}
	var results []Restored
	var errs []error
	for _, name := range names {
		done, err := m.Restore(ctx, name, migrate.Restoration{Discard: opts.Discard, DryRun: opts.DryRun})
		if results = append(results, Restored{name, done.Objects, done.Values, done.Left}); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	return results, errors.Join(errs...)
}

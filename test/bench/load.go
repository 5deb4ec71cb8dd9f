package main

import (
	"context"
	"fmt"
	"runtime"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/test/harness"
)

// loading is the measurements for one number of CRDs.
type loading struct {
	release
	parse, check    samples
	allocated, peak []float64
}

// load compares reading many CRDs with reading a tenth as many. A command's
// start-up flatters the ratio, so the parser is also measured alone.
func (b *bench) load(ctx context.Context) error {
	var fields []harness.CRDOption
	for i := range 50 {
		fields = append(fields, harness.WithField(fmt.Sprint("field", i), "string"))
	}
	var sizes []*loading
	for _, size := range []int{b.loadCRDs, b.loadCRDs / 10} {
		crds := make([]*apiextensionsv1.CustomResourceDefinition, size)
		for i := range crds {
			crds[i] = harness.CRD("load.crdfleet.test", fmt.Sprint("Kind", i), fields...)
		}
		r, err := b.writeRelease(fmt.Sprint("load-", size), crds...)
		if err != nil {
			return err
		}
		if got := len(r.bundle.CRDs()); got != size {
			return fmt.Errorf("%d CRDs were read as %d", size, got)
		}
		sizes = append(sizes, &loading{release: r})
	}
	for round := range b.rounds {
		for _, l := range rotated(sizes, round) {
			if err := b.loadOnce(ctx, l); err != nil {
				return err
			}
		}
	}
	many, few, within := sizes[0], sizes[1], atMost(12, "×")
	title := fmt.Sprintf("loading %d ÷ %d CRDs: ", b.loadCRDs, b.loadCRDs/10)
	b.ratio(title+"time to read and parse", many.parse.median(wall), few.parse.median(wall), " s", within)
	b.ratio(title+"memory allocated for that", median(many.allocated), median(few.allocated), " MiB", within)
	b.ratio(title+"time of `crdfleet check`", many.check.median(wall), few.check.median(wall), " s", within)
	b.ratio(title+"its peak memory", median(many.peak), median(few.peak), " MiB", within)
	b.note("load: one file of generated CRDs with 51 fields each. The smaller is parsed ten times in a row, and a tenth of that counts.")
	return nil
}

func (b *bench) loadOnce(ctx context.Context, l *loading) error {
	size := len(l.bundle.CRDs())
	// Both sizes do the same work in all, or only the larger would meet the collector.
	repeats := b.loadCRDs / size
	parse := func() error {
		for range repeats {
			if _, err := readRelease(l.paths...); err != nil {
				return err
			}
		}
		return nil
	}
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	taken, err := measure(ctx, fmt.Sprint("parsing ", size), ownCPU, parse)
	if err != nil {
		return err
	}
	runtime.ReadMemStats(&after)
	l.parse = append(l.parse, sample{wall: taken.wall / float64(repeats)})
	l.allocated = append(l.allocated, float64(after.TotalAlloc-before.TotalAlloc)/mebibyte/float64(repeats))

	taken, err = measure(ctx, fmt.Sprint("checking ", size), ownCPU, func() error {
		peak, err := execute(ctx, b.binary, append([]string{"check"}, l.fileFlags()...)...)
		l.peak = append(l.peak, peak)
		return err
	})
	l.check = append(l.check, taken)
	if err == nil && b.profiles != "" {
		err = b.profile(fmt.Sprint("load-", size), parse)
	}
	return err
}

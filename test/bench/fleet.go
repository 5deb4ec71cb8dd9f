package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// fleet measures what a hub costs with many members and small CRDs.
func (b *bench) fleet(ctx context.Context) error {
	b.note("fleet: each revision adds a field to one of the %d CRDs. The hub's writes are counted at its API server, events included. "+
		"The small fleet is measured first, and then grows. Peak memory includes the first install.", b.fleetCRDs)
	few, err := b.revisions(ctx, b.fleetSize/10)
	if err != nil {
		return err
	}
	many, err := b.revisions(ctx, b.fleetSize)
	if err != nil {
		return err
	}
	b.ratio(fmt.Sprintf("hub's CPU per cluster and revision, at %d ÷ %d clusters", b.fleetSize, b.fleetSize/10), many*1000, few*1000, " ms", atMost(1.5, "×"))

	// The hub looks at the echoes of its status writes up to 40 s later.
	if err := pause(ctx, b.idle); err != nil {
		return err
	}
	profiled := b.profileHub("fleet-idle", b.idle)
	idle, err := measure(ctx, "idling", b.hub.cpu, func() error { return pause(ctx, b.idle) })
	if err := errors.Join(err, profiled()); err != nil {
		return err
	}
	now, peak, err := resident(b.hub.proc)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("%d clusters × %d CRDs: hub's ", b.fleetSize, b.fleetCRDs)
	b.value(title+"idle CPU over "+b.idle.String(), 100*idle.clientCPU/idle.wall, "% of a core", atMost(5, "%"))
	b.value(title+"memory after that", now, " MiB", atMost(400, " MiB"))
	b.value(title+"peak memory", peak, " MiB", atMost(400, " MiB"))
	return nil
}

// revisions rolls revisions to size members, and returns the hub's CPU seconds per member and revision.
func (b *bench) revisions(ctx context.Context, size int) (float64, error) {
	if err := b.syncSmallFleet(ctx, size); err != nil {
		return 0, err
	}
	title := fmt.Sprintf("a revision on %d clusters", size)
	before, err := b.restingWrites(ctx)
	if err != nil {
		return 0, err
	}
	var taken samples
	for range b.rounds {
		if err := b.revise(b.small); err != nil {
			return 0, err
		}
		profiled := func() error { return nil }
		one, err := measure(ctx, title, b.hub.cpu, func() error {
			profiled = b.profileHub(fmt.Sprint("fleet-revision-", size), time.Duration(size)*20*time.Millisecond)
			return b.hub.roll(ctx, b.small.name, b.small.current, size)
		})
		if err := errors.Join(err, profiled()); err != nil {
			return 0, err
		}
		taken = append(taken, one)
	}
	after, err := b.restingWrites(ctx)
	if err != nil {
		return 0, err
	}
	// Each revision has the fields of all before it, so the last stands for them.
	if err := b.members.verify(ctx, b.small.current, size); err != nil {
		return 0, err
	}
	b.cost(title, taken)
	ownWrites := float64(b.rounds)
	b.value(title+": hub writes per cluster", (after-before-ownWrites)/float64(size*b.rounds), "", atMost(3, ""))
	return taken.median(clientCPU) / float64(size), nil
}

// restingWrites returns the count of the hub's writes once it has stopped rising.
func (b *bench) restingWrites(ctx context.Context) (float64, error) {
	last := -1.0
	err := eventually(ctx, 1500*time.Millisecond, func() error {
		now, err := b.hub.writes(ctx)
		if err == nil && now != last {
			last, err = now, errors.New("the hub keeps writing although its members are Synced")
		}
		return err
	})
	return last, err
}

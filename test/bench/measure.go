package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A sample is what one piece of work cost, in seconds.
type sample struct{ wall, clientCPU, serverCPU float64 }

type samples []sample

func wall(s sample) float64      { return s.wall }
func clientCPU(s sample) float64 { return s.clientCPU }
func serverCPU(s sample) float64 { return s.serverCPU }

func (s samples) values(of func(sample) float64) []float64 {
	values := make([]float64, len(s))
	for i := range s {
		values[i] = of(s[i])
	}
	return values
}

func (s samples) median(of func(sample) float64) float64 { return median(s.values(of)) }

func (s samples) spread() (fastest, slowest float64) {
	return slices.Min(s.values(wall)), slices.Max(s.values(wall))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rotated gives each side its turn at going first.
func rotated[T any](sides []T, round int) []T {
	return slices.Concat(sides[round%len(sides):], sides[:round%len(sides)])
}

// measure lets the servers go quiet, and then times work. client reads the CPU
// seconds of whatever does the work.
func measure(ctx context.Context, name string, client func() float64, work func() error) (sample, error) {
	servers, err := children(isServer)
	if err != nil {
		return sample{}, err
	}
	if err := servers.quiet(ctx); err != nil {
		return sample{}, err
	}
	serversBefore, clientBefore, start := servers.cpu(), client(), time.Now()
	if err := work(); err != nil {
		return sample{}, fmt.Errorf("%s: %w", name, err)
	}
	s := sample{wall: time.Since(start).Seconds(), clientCPU: client() - clientBefore, serverCPU: servers.cpu() - serversBefore}
	log.Printf("%s: %.2f s; CPU: client %.2f s, servers %.2f s", name, s.wall, s.clientCPU, s.serverCPU)
	return s, nil
}

// profile runs work under the CPU profiler, and collects garbage as the command does.
func (b *bench) profile(name string, work func() error) error {
	defer debug.SetGCPercent(debug.SetGCPercent(300))
	file, err := b.createProfile(name)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

// profileRemote saves another process's profile, if --profiles asks for them. get
// fetches a path beneath /debug/pprof. A CPU profile covers the period from now,
// and the heap's follows it. The returned function waits for both.
func (b *bench) profileRemote(name string, period time.Duration, get func(path string) ([]byte, error)) (wait func() error) {
	if b.profiles == "" {
		return func() error { return nil }
	}
	save := func(name, path string) error {
		data, err := get("/debug/pprof/" + path)
		if err != nil {
			return err
		}
		file, err := b.createProfile(name)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		return errors.Join(err, file.Close())
	}
	done := make(chan error, 1)
	go func() {
		seconds := min(max(int(period.Seconds()), 1), 50)
		done <- errors.Join(save(name, fmt.Sprint("profile?seconds=", seconds)), save(name+"-heap", "heap"))
	}()
	return func() error { return <-done }
}

// createProfile replaces the profile of an earlier round.
func (b *bench) createProfile(name string) (*os.File, error) {
	if err := os.MkdirAll(b.profiles, 0o750); err != nil {
		return nil, err
	}
	return os.Create(filepath.Join(b.profiles, name+".pprof"))
}

func pause(ctx context.Context, period time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(period):
		return nil
	}
}

// eventually repeats check until it passes, for a minute at most.
func eventually(ctx context.Context, interval time.Duration, check func() error) error {
	for deadline := time.Now().Add(time.Minute); ; {
		err := check()
		if err == nil || time.Now().After(deadline) || pause(ctx, interval) != nil {
			return err
		}
	}
}

// inParallel does work for all items, limit at a time.
func inParallel[T any](items []T, limit int, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}

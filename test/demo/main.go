// Command demo runs a hub and three members on loopback, and shows CRDs travel
// from a Git repository to all of them. Run it with make demo.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// scenes are played in order, each on what the ones before it left.
var scenes = []struct {
	title string
	play  func(*demo, context.Context) error
}{
	{"Start four Kubernetes API servers", (*demo).startClusters},
	{"Start the hub", (*demo).startHub},
	{"Register the members", (*demo).registerMembers},
	{"Say which CRDs go where", (*demo).createSet},
	{"A commit arrives", (*demo).pushCommit},
	{"Drift heals", (*demo).healDrift},
	{"An API version is retired", (*demo).retireVersion},
	{"A release is blocked, converted and rolled back", (*demo).renameField},
}

func main() {
	binary := flag.String("binary", "bin/crdfleet", "the crdfleet binary to run")
	crds := flag.String("crds", "", "a folder of CRDs to use instead of the examples")
	keep := flag.Bool("keep", false, "stay up at the end, until interrupted")
	flag.Parse()

	if err := run(*binary, *crds, *keep); err != nil {
		fmt.Fprintln(os.Stderr, "\ndemo:", err)
		os.Exit(1)
	}
}

func run(binary, crds string, keep bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	d, err := newDemo(binary, crds)
	if err != nil {
		return err
	}
	defer d.close()

	for i, scene := range scenes {
		heading(fmt.Sprintf("%d/%d  %s", i+1, len(scenes), scene.title))
		err := scene.play(d, ctx)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			return fmt.Errorf("%s: %w%s", scene.title, err, d.hubLogTail())
		}
	}
	if keep {
		d.invite()
		<-ctx.Done()
		return nil
	}
	heading("Done")
	say("The fleet converged, followed a commit, healed a drift, retired an API version, and took an object through a breaking release and back. To look around it yourself, also in the fleet page that crdfleet ui serves, run: make demo KEEP=1")
	return d.hub.Stop()
}

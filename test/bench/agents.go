package main

import (
	"context"
	"fmt"

	"github.com/prometheus/procfs"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// fewAgents is the fleet that a larger one is compared with.
const fewAgents = 10

// withAgent runs work on a hub that has one agent, in sync with a set of small CRDs.
func (b *bench) withAgent(ctx context.Context, work func(*agentFleet, context.Context, *smallSet) error) error {
	if err := b.startHub(ctx); err != nil {
		return err
	}
	defer b.closeHub() // Later scenarios have no use for these members.
	f, err := b.newAgentFleet()
	if err != nil {
		return err
	}
	defer f.close()
	small := &smallSet{name: "agents", crds: b.fleetCRDs, changing: 1}
	if err := b.createSmallSet(ctx, small, nil); err != nil {
		return err
	}
	if err := f.grow(ctx, 1); err != nil {
		return err
	}
	if err := b.hub.converge(ctx, small.name, small.current, 1); err != nil {
		return err
	}
	return work(f, ctx, small)
}

// idleAgent measures one agent's memory.
func (b *bench) idleAgent(ctx context.Context) error { return b.withAgent(ctx, (*agentFleet).memory) }

// agents measures what the hub's API server sends one agent as the fleet grows.
func (b *bench) agents(ctx context.Context) error {
	b.note("agents: each is the binary, in a process of its own. The one that is measured has a kube-apiserver for its member, " +
		"which also keeps the others' ConfigMaps. Bytes are those of response bodies, as a proxy in front of the hub's API server sees them.")
	return b.withAgent(ctx, (*agentFleet).compareBytes)
}

func (f *agentFleet) memory(ctx context.Context, small *smallSet) error {
	if err := f.idleMemory(ctx, fmt.Sprintf("%d small CRDs", small.crds)); err != nil {
		return err
	}
	if err := f.addPrometheus(ctx); err != nil {
		return err
	}
	return f.idleMemory(ctx, "the Prometheus CRDs as well, after an upgrade")
}

func (f *agentFleet) compareBytes(ctx context.Context, small *smallSet) error {
	few, err := f.revisionBytes(ctx, small, fewAgents)
	if err != nil {
		return err
	}
	many, err := f.revisionBytes(ctx, small, f.agentCount)
	if err != nil {
		return err
	}
	f.ratio(fmt.Sprintf("bytes to one agent for a revision, at %d ÷ %d agents", f.agentCount, fewAgents), many, few, " B", atMost(1.1, "×"))
	f.value("bytes to one agent for a renewal of its Lease", float64(f.sent.leaseBytes.Load())/float64(f.sent.renewals.Load()), " B", target{})
	return f.objectSizes(ctx)
}

func (f *agentFleet) addPrometheus(ctx context.Context) error {
	older, newer, err := prometheusReleases()
	if err != nil {
		return err
	}
	const set = "prometheus"
	if err := f.hub.createSet(ctx, set, older, map[string]string{labelName: agentName(0)}); err != nil {
		return err
	}
	if err := f.hub.converge(ctx, set, older, 1); err != nil {
		return err
	}
	before := f.sent.bytes.Load()
	if err := f.hub.roll(ctx, set, newer, 1); err != nil {
		return err
	}
	f.value("bytes to one agent for an upgrade of the Prometheus CRDs", float64(f.sent.bytes.Load()-before)/1024, " KiB", target{})
	return newer.verify(ctx, f.member.Config)
}

func (f *agentFleet) idleMemory(ctx context.Context, with string) error {
	if err := pause(ctx, f.idle); err != nil {
		return err
	}
	proc, err := procfs.NewProc(f.running[0].Process.Pid)
	if err != nil {
		return err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return err
	}
	title := fmt.Sprintf("an agent with %s, idle for %v: ", with, f.idle)
	f.value(title+"resident memory", float64(status.VmRSS)/mebibyte, " MiB", atMost(64, " MiB"))
	f.value(title+"of that, not the program's file", float64(status.RssAnon)/mebibyte, " MiB", target{})
	f.value(title+"peak so far", float64(status.VmHWM)/mebibyte, " MiB", target{})
	return nil
}

// revisionBytes returns the median of what the first of size agents is sent for a revision.
func (f *agentFleet) revisionBytes(ctx context.Context, set *smallSet, size int) (float64, error) {
	if err := f.grow(ctx, size); err != nil {
		return 0, err
	}
	if err := f.hub.converge(ctx, set.name, set.current, size); err != nil {
		return 0, err
	}
	first, err := f.restingWrites(ctx)
	if err != nil {
		return 0, err
	}
	var sent []float64
	last := first
	for range f.rounds {
		before := f.sent.bytes.Load()
		if err := f.revise(set); err != nil {
			return 0, err
		}
		if err := f.hub.roll(ctx, set.name, set.current, size); err != nil {
			return 0, err
		}
		if last, err = f.restingWrites(ctx); err != nil {
			return 0, err
		}
		sent = append(sent, float64(f.sent.bytes.Load()-before))
	}
	if err := set.current.verify(ctx, f.member.Config); err != nil {
		return 0, err
	}
	if err := f.members.verify(ctx, set.current, size-1); err != nil {
		return 0, err
	}
	memory, _, err := resident(f.hub.proc)
	title := fmt.Sprintf("%d agents: ", size)
	f.value(title+"bytes to one for a revision", median(sent), " B", target{})
	f.value(title+"writes to the hub per member and revision, Leases aside", (last-first-float64(f.rounds))/float64(size*f.rounds), "", target{})
	f.value(title+"hub's memory", memory, " MiB", target{})
	return median(sent), err
}

// restingWrites waits out the two seconds for which an agent holds news back, and the one
// that its inventory waits before that.
func (f *agentFleet) restingWrites(ctx context.Context) (float64, error) {
	if err := pause(ctx, agentDelays); err != nil {
		return 0, err
	}
	return f.bench.restingWrites(ctx)
}

func (f *agentFleet) objectSizes(ctx context.Context) error {
	own, name := "/apis/"+v1alpha1.GroupVersion.String(), agentName(1)
	for _, object := range [][2]string{
		{"Assignment", own + "/assignments/" + name},
		{"ManagedCluster", own + "/managedclusters/" + name},
		{"Lease", "/apis/" + coordinationv1.SchemeGroupVersion.String() + "/namespaces/default/leases/crdfleet-agent-" + name},
	} {
		data, err := f.hub.raw.Get().AbsPath(object[1]).SetHeader("Accept", "application/json").DoRaw(ctx)
		if err != nil {
			return fmt.Errorf("reading %s: %w", object[1], err)
		}
		f.value("one member's "+object[0]+", as JSON", float64(len(data)), " B", target{})
	}
	return nil
}

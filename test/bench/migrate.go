package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdfleet/crdfleet/test/harness"
)

// settle is crdfleet's --migration-settle. It is the time that crdfleet gives a
// server to act on a new spec anyway, so the wait before every pass is the same.
const settle = 2 * time.Second

// A migration is one way to move objects from v1 to v2, and its measurements.
type migration struct {
	name     string
	objects  int
	versions harness.CRDOption
	// passes is how often crdfleet goes over the objects, or 0 for the serial loop.
	passes int

	taken samples
	peaks []float64
}

// migrate compares crdfleet's migrations with a serial loop of empty patches.
func (b *bench) migrate(ctx context.Context) error {
	c, err := startCluster()
	if err != nil {
		return err
	}
	defer c.close()
	var (
		both, newOnly = harness.WithVersions("v2", "v1"), harness.WithVersions("v2")

		serial     = &migration{name: "serial", objects: b.objects, versions: both}
		switching  = &migration{name: "switch", objects: b.objects, versions: both, passes: 1}
		retirement = &migration{name: "retirement", objects: b.objects, versions: newOnly, passes: 2}
		fewer      = &migration{name: "retirement", objects: b.objects / 10, versions: newOnly, passes: 2}
		all        = []*migration{serial, switching, retirement, fewer}
	)
	for round := range b.rounds {
		for i, m := range rotated(all, round) {
			// A group of its own keeps the server's caches of earlier turns out of each.
			if err := b.migrateOnce(ctx, c, m, fmt.Sprintf("turn-%d-%d.crdfleet.test", round, i)); err != nil {
				return err
			}
		}
	}
	for _, m := range all {
		b.cost(m.title()+", settling included", m.taken)
	}
	for _, m := range []*migration{switching, retirement} {
		settling := float64(m.passes) * settle.Seconds()
		b.ratio(m.title()+": serial loop ÷ crdfleet, settling aside", serial.taken.median(wall), m.taken.median(wall)-settling, " s", atLeast(2))
		b.value(m.title()+": settling", settling, " s", target{})
	}
	if b.profiles == "" {
		b.ratio(fmt.Sprintf("retirement: peak memory at %d ÷ %d objects", retirement.objects, fewer.objects),
			median(retirement.peaks), median(fewer.peaks), " MiB", atMost(1.25, "×"))
	}
	b.note("migrate: a switch changes the storage version and keeps the old one (one pass); a retirement drops it (two). "+
		"crdfleet ran with --migration-settle=%s, and that wait before each pass is subtracted. The serial loop's time is its lists and patches alone. "+
		"Flat memory is taken to mean within a quarter.", settle)
	return nil
}

func (m *migration) title() string { return fmt.Sprintf("migrating %d, %s", m.objects, m.name) }

func (m *migration) profile() string { return fmt.Sprintf("migrate-%s-%d", m.name, m.objects) }

func (b *bench) migrateOnce(ctx context.Context, c *cluster, m *migration, group string) error {
	from, err := b.writeRelease("from", harness.CRD(group, "Widget"))
	if err != nil {
		return err
	}
	to, err := b.writeRelease("to", harness.CRD(group, "Widget", m.versions))
	if err != nil {
		return err
	}
	if err := c.seed(ctx, "widgets", widgets(group, m.objects)...); err != nil {
		return err
	}
	if err := applyInProcess(ctx, from, []*cluster{c}); err != nil {
		return err
	}
	if err := warm(ctx, c, from); err != nil {
		return err
	}
	var work func() (peak float64, err error)
	if m.passes == 0 {
		work, err = prepareSerialLoop(ctx, c, to)
	} else {
		work, err = b.crdfleetApply(ctx, m.profile(), to, []*cluster{c})
	}
	if err != nil {
		return err
	}
	profiled := func() error { return nil }
	taken, err := measure(ctx, m.title(), ownCPU, func() error {
		profiled = b.profileServer(ctx, m.profile(), c, time.Duration(m.objects)*4*time.Millisecond)
		peak, err := work()
		m.peaks = append(m.peaks, peak)
		return err
	})
	if err := errors.Join(err, profiled()); err != nil {
		return err
	}
	if taken.wall <= float64(m.passes)*settle.Seconds() {
		return fmt.Errorf("%s took less than the settling time that would be subtracted from it", m.title())
	}
	m.taken = append(m.taken, taken)
	if err := m.verify(ctx, c, to, group); err != nil {
		return fmt.Errorf("after %s: %w", m.title(), err)
	}
	if err := c.dropCRDs(ctx); err != nil {
		return err
	}
	_, err = c.etcd.Delete(ctx, c.EtcdPrefix+"/"+group+"/", clientv3.WithPrefix())
	return err
}

func widgets(group string, count int) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, count)
	for i := range objects {
		object := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"size": int64(i)}}}
		object.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: "v1", Kind: "Widget"})
		object.SetName(fmt.Sprint("widget-", i))
		object.SetManagedFields([]metav1.ManagedFieldsEntry{{
			Manager: "user", Operation: metav1.ManagedFieldsOperationApply, APIVersion: group + "/v1", Time: new(metav1.Now()),
			FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:size":{}}}`),
		}})
		objects[i] = object
	}
	return objects
}

// prepareSerialLoop switches the storage version, and returns the loop.
func prepareSerialLoop(ctx context.Context, c *cluster, to release) (func() (float64, error), error) {
	crds, err := crdsOf(c.Config)
	if err != nil {
		return nil, err
	}
	want := to.bundle.CRDs()[0].Object()
	live, err := crds.Get(ctx, want.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	live.Spec = want.Spec
	if _, err := crds.Update(ctx, live, metav1.UpdateOptions{}); err != nil {
		return nil, err
	}
	// Only the new spec serves v2, so this also waits until the server has acted on it.
	if err := warm(ctx, c, to); err != nil {
		return nil, err
	}
	resource := c.dynamic.Resource(schema.GroupVersionResource{Group: want.Spec.Group, Version: "v2", Resource: want.Spec.Names.Plural})
	return func() (float64, error) {
		for options := (metav1.ListOptions{Limit: 500}); ; {
			page, err := resource.List(ctx, options)
			if err != nil {
				return 0, err
			}
			for _, object := range page.Items {
				_, err := resource.Namespace(object.GetNamespace()).Patch(ctx, object.GetName(), types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
				if err != nil {
					return 0, err
				}
			}
			if options.Continue = page.GetContinue(); options.Continue == "" {
				return 0, nil
			}
		}
	}, nil
}

// verify reads etcd, since an API server would convert what it returns.
func (m *migration) verify(ctx context.Context, c *cluster, to release, group string) error {
	stored, err := c.etcd.Get(ctx, c.EtcdPrefix+"/"+group+"/", clientv3.WithPrefix())
	if err != nil {
		return err
	}
	if len(stored.Kvs) != m.objects {
		return fmt.Errorf("etcd has %d objects of %d", len(stored.Kvs), m.objects)
	}
	for _, record := range stored.Kvs {
		if !bytes.HasPrefix(record.Value, []byte(`{"apiVersion":"`+group+`/v2"`)) {
			return fmt.Errorf("%s is not stored in v2", record.Key)
		}
	}
	crds, err := crdsOf(c.Config)
	if err != nil {
		return err
	}
	live, err := crds.Get(ctx, "widgets."+group, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if m.passes > 0 && !slices.Equal(live.Status.StoredVersions, []string{"v2"}) {
		return fmt.Errorf("status.storedVersions is %v", live.Status.StoredVersions)
	}
	return to.verify(ctx, c.Config)
}

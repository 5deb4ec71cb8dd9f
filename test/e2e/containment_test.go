package e2e

import (
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/chartrepo"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestRunawayTemplateFailsItsOwnSetAndDoesNotGrowTheHub(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	f := newFleet(t, startHub(t, cluster, cluster.Access))
	one := f.joinAs(cluster, cluster.NewUser(t, harness.ManageCRDs))
	publish := func(to *chartrepo.Server, version string, template []byte) *chartrepo.Server {
		to.Publish(version, chartrepo.Pack(t, chartrepo.Chart(version, template)))
		return to
	}
	repository := publish(chartrepo.New(t, ""), "1.0.0", harness.YAML(f.widget()))
	sound := f.followChart(repository)
	f.eventually(sound.ready(), one.has(f.widget()))
	before, began := f.PeakMemory(t), time.Now()

	greedy := f.followChart(publish(chartrepo.New(t, ""), "1.0.0", []byte(`{{ $s := "s3cret" }}{{ range until 64 }}{{ $s = print $s $s }}{{ end }}`)))
	f.eventually(greedy.sourceFails(v1alpha1.ReasonSourceInvalid, "more memory than the limit"))
	t.Logf("the template that allocates failed after %s", time.Since(began))

	began = time.Now()
	endless := f.followChart(publish(chartrepo.New(t, ""), "1.0.0", []byte(`{{ range 1000000000000000 }}{{ end }}`)))
	publish(repository, "1.1.0", harness.YAML(f.widget(withColour)))
	sound.head = "widgets 1.1.0"
	f.eventually(one.has(f.widget(withColour)), sound.ready())
	t.Logf("the sound set was upgraded after %s", time.Since(began))
	// The limit is on processor time, of which other tests leave little.
	harness.Within(t, 3*time.Minute, endless.sourceFails(v1alpha1.ReasonSourceInvalid, "longer than the limit of 10s"))
	t.Logf("the template that loops failed after %s", time.Since(began))

	after := f.PeakMemory(t)
	t.Logf("the hub's peak memory went from %d MiB to %d MiB", before>>20, after>>20)
	if after > before+24<<20 {
		t.Error("the hub grew")
	}
}

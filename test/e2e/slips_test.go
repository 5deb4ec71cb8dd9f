package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestAWarningIsInTheStatusUntilTheFileIsMended(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	one := f.join(east)
	sloppy := bytes.Replace(harness.YAML(f.widget()), []byte("\n  group:"), []byte("\n  group: other\n  group:"), 1)
	s := f.publishFiles(v1alpha1.ModeEnforce, map[string][]byte{"crds/all.yaml": sloppy})
	const warning = `"group" is given twice`
	warns := func(want bool) check {
		return s.status(func(status v1alpha1.CRDSetStatus) error {
			ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
			if len(status.History) != 1 || strings.Contains(status.Revision.Note, warning) != want || strings.Contains(ready.Message, warning) != want {
				return fmt.Errorf("want one revision, and a warning: %t; have %+v", want, status)
			}
			return nil
		})
	}
	f.eventually(s.ready(), one.has(f.widget()))
	f.now(warns(true))
	if shown := s.run("status"); !strings.Contains(shown, warning) || !strings.Contains(shown, "all.yaml:") {
		t.Errorf("status does not show the warning:\n%s", shown)
	}

	s.commit("Mend the file", files(f.widget()))
	f.eventually(s.ready())
	f.now(warns(false))
}

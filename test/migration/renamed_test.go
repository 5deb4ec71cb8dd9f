package migration_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestAFieldThatAWebhookRenamesKeepsItsOwner(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]string{"rewritten before the retirement": "Auto", "rewritten during it": "OnRemoval"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRenaming(t)
			r.apply(fine, r.both, "--migration="+policy)
			r.apply(fine, r.last, "--migration="+policy)
			r.wantRenamed(r.last)

			err := serverSideApply(t, r.server, "rival", r.object("v1", "w0"), fields{"replicas": int64(-1)})
			if !apierrors.IsConflict(err) || !strings.Contains(err.Error(), `"gitops"`) {
				t.Errorf("want a rival to conflict with gitops, got %v", err)
			}
			r.specs["w1"]["replicas"] = int64(7)
			delete(r.specs["w2"], "replicas")
			for _, name := range []string{"w1", "w2"} {
				must(t, serverSideApply(t, r.server, "gitops", r.object("v1", name), r.specs[name]))
			}
			r.wantWhole()
		})
	}
}

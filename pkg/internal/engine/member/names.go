package member

import (
	"context"
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
)

// neighbours has what a pass has found out about the names of the member's CRDs, so
// that it lists them once and reads each at most once.
type neighbours struct {
	once sync.Once
	// accepted reads a CRD's accepted names, and has an entry for every CRD.
	accepted map[string]func() (apiextensionsv1.CustomResourceDefinitionNames, error)
	err      error
}

func (n *neighbours) list(ctx context.Context, m *Member) error {
	n.once.Do(func() {
		n.accepted = map[string]func() (apiextensionsv1.CustomResourceDefinitionNames, error){}
		_, n.err = metawatch.List(ctx, m.CRDMetadata(), "", func(meta *metav1.ObjectMeta) {
			name := meta.Name
			n.accepted[name] = sync.OnceValues(func() (names apiextensionsv1.CustomResourceDefinitionNames, _ error) {
				crd, err := m.read(ctx, name)
				if crd != nil {
					names = crd.Status.AcceptedNames
				}
				return names, err
			})
		})
	})
	return n.err
}

// groupNames returns the names in the API group of a task's CRD.
func (p *pass) groupNames(ctx context.Context, t *task, ask plan.AskNames) (plan.GroupNames, error) {
	if err := p.neighbours.list(ctx, p.member); err != nil {
		return nil, fmt.Errorf("listing CRDs to check for name collisions: %w", err)
	}
	group, names := t.desired.Object().Spec.Group, plan.GroupNames{}
	for _, crd := range t.bundle.CRDs() {
		if spec := &crd.Object().Spec; spec.Group == group {
			names[crd.Name()] = plan.Names{Wanted: spec.Names}
		}
	}
	for name, read := range p.neighbours.accepted {
		entry, own := names[name]
		if _, its, _ := strings.Cut(name, "."); its != group || own && !ask.Accepted {
			continue
		}
		var err error
		if entry.Accepted, err = read(); err != nil {
			return nil, fmt.Errorf("checking %s for name collisions: %w", name, err)
		}
		if !own {
			entry.Wanted = entry.Accepted
		}
		names[name] = entry
	}
	return names, nil
}

// Package adopt takes CRDs over from Helm, Argo CD and Flux, so that the old owner can
// no longer delete them. It changes no schema.
package adopt

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const requestTimeout = 30 * time.Second

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// Options say which CRDs go to which set.
type Options struct {
	Set    string
	Bundle *manifest.Bundle
	// DryRun reports the changes, and makes none.
	DryRun bool
}

// State is what became of a CRD.
type State string

const (
	// Adopted is a CRD that this run has handed to the set.
	Adopted State = "Adopted"
	// Unchanged is one that was the set's alone already.
	Unchanged State = "Unchanged"
	// Absent is one that the cluster lacks.
	Absent State = "Absent"
	// Refused is one that was left alone.
	Refused State = "Refused"
	// Failed is one whose handover was cut short. Another run goes on with it.
	Failed State = "Failed"
)

// CRD is the outcome for one CRD.
type CRD struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// From names the old owners.
	From []string `json:"from,omitempty"`
	// Changes are those that were made, or that a dry run would make, in their order.
	Changes []string `json:"changes,omitempty"`
	// Reason says why it is Refused or Failed.
	Reason string `json:"reason,omitempty"`
}

// Result is the outcome on one cluster.
type Result struct {
	CRDs []CRD `json:"crds"`
	// Left says what the user has yet to change, in Git or in a chart's values.
	Left []string `json:"left,omitempty"`
}

type cluster struct {
	Options
	crds metadata.ResourceInterface
	core coreclient.CoreV1Interface
}

// Run hands one cluster's CRDs to a set. It may be cut short at any point and run again:
// the label comes last, so no set takes a CRD that its old owner can still delete.
// An error means that nothing was changed.
func Run(ctx context.Context, cfg *rest.Config, opts Options) (Result, error) {
	result := Result{CRDs: []CRD{}}
	c, err := connect(cfg, opts)
	if err != nil {
		return result, err
	}
	handovers, stored, err := c.survey(ctx)
	if err != nil {
		return result, err
	}
	for _, h := range handovers {
		if !h.stopped() {
			result.note(h.left(c.Bundle)...)
		}
		if !h.stopped() && h.live != nil {
			h.fail(c.shield(ctx, h))
		}
	}
	for _, r := range stored.releases {
		c.takeOut(ctx, r, handovers)
	}
	for _, h := range handovers {
		c.finish(ctx, h)
		result.CRDs = append(result.CRDs, h.CRD)
	}
	if stored.partial {
		result.note(unsearched)
	}
	return result, nil
}

func (r *Result) note(left ...string) {
	for _, advice := range left {
		if !slices.Contains(r.Left, advice) {
			r.Left = append(r.Left, advice)
		}
	}
}

func connect(cfg *rest.Config, opts Options) (*cluster, error) {
	cfg = rest.CopyConfig(cfg)
	// Requests go one at a time, so the client needs no limit.
	cfg.QPS, cfg.Timeout, cfg.WarningHandlerWithContext = -1, requestTimeout, rest.NoWarnings{}
	meta, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	core, err := coreclient.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	return &cluster{Options: opts, crds: meta.Resource(crdResource), core: core}, nil
}

// dryRun is the option of every write: a dry run sends them too, to meet the same refusals.
func (c *cluster) dryRun() []string {
	if c.DryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

// survey reads the CRDs and Helm's releases.
func (c *cluster) survey(ctx context.Context) ([]*handover, history, error) {
	live := map[string]*metav1.ObjectMeta{}
	var namespaces []string
	for _, crd := range c.Bundle.CRDs() {
		found, err := c.crds.Get(ctx, crd.Name(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, history{}, fmt.Errorf("reading %s: %w", crd.Name(), err)
		}
		marks := ownership.ReadHelmMarks(&found.ObjectMeta)
		live[crd.Name()], namespaces = &found.ObjectMeta, append(namespaces, marks.Release.Namespace, marks.FluxNamespace)
	}
	slices.Sort(namespaces)
	stored, err := c.readHistory(ctx, slices.DeleteFunc(slices.Compact(namespaces), func(n string) bool { return n == "" }))
	if err != nil {
		return nil, stored, err
	}
	var handovers []*handover
	for _, crd := range c.Bundle.CRDs() {
		handovers = append(handovers, newHandover(c.Set, &crd.Object().ObjectMeta, live[crd.Name()], stored))
	}
	return handovers, stored, nil
}

// takeOut has a release forget the CRDs, with one write for each revision. To mark them
// as kept there would not do: a rollback would still put their old schema back.
func (c *cluster) takeOut(ctx context.Context, r *release, handovers []*handover) {
	handovers = slices.DeleteFunc(slices.Clone(handovers), func(h *handover) bool { return h.stopped() || !slices.Contains(h.releases, r) })
	var crds []string
	for _, h := range handovers {
		crds = append(crds, h.Name)
	}
	had, err := c.rewrite(ctx, r, crds)
	for _, h := range handovers {
		var numbers []string
		for _, number := range had[h.Name] {
			numbers = append(numbers, strconv.Itoa(number))
		}
		if len(numbers) > 0 {
			h.Changes = append(h.Changes, fmt.Sprintf("take it out of %s, revision %s", r, strings.Join(numbers, ", ")))
		}
		h.fail(err)
	}
}

func (c *cluster) finish(ctx context.Context, h *handover) {
	switch {
	case h.stopped():
	case h.live == nil:
		h.State = Absent
	default:
		err := c.mark(ctx, h, func() *metav1.ObjectMeta { return h.adopted(c.Set) })
		if h.State = Adopted; len(h.Changes) == 0 {
			h.State = Unchanged
		}
		h.fail(err)
	}
}

package adopt

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
)

// handover is the work on one CRD.
type handover struct {
	CRD
	// live is nil if the cluster lacks the CRD. source is the manifest's metadata.
	live, source *metav1.ObjectMeta
	claims       []ownership.Claim
	releases     []*release
}

// newHandover works out who holds a CRD, and refuses it unless all of them can be made to let go.
func newHandover(set string, source, live *metav1.ObjectMeta, stored history) *handover {
	h := &handover{CRD: CRD{Name: source.Name}, live: live, source: source}
	h.releases = stored.of(h.Name, h.helmMarks().Release)
	if live != nil {
		h.claims = claimsOn(live, source)
	}
	for _, claim := range h.claims {
		h.From = append(h.From, claim.Name)
	}
	for _, r := range h.releases {
		if r.name != h.helmMarks().Release {
			h.From = append(h.From, r.String())
		}
	}
	if err := h.obstacle(set, stored); err != nil {
		h.State, h.Reason = Refused, err.Error()
	}
	return h
}

// claimsOn counts the marks of Helm, Argo CD and Flux even if the source has them too, as
// one that was exported from a cluster does. A shield too many does no harm.
func claimsOn(live, source *metav1.ObjectMeta) []ownership.Claim {
	return slices.Concat(
		slices.DeleteFunc(ownership.Claims(live, &metav1.ObjectMeta{}), func(c ownership.Claim) bool { return c.Tool == ownership.Other }),
		slices.DeleteFunc(ownership.Claims(live, source), func(c ownership.Claim) bool { return c.Tool != ownership.Other }))
}

func (h *handover) obstacle(set string, stored history) error {
	if h.live != nil {
		if holder := h.live.Labels[v1alpha1.LabelSet]; holder != "" && holder != set {
			return fmt.Errorf("set %s controls it; adopt it with --set %s, or take it out of that set first", holder, holder)
		}
		if h.live.DeletionTimestamp != nil {
			return errors.New("it is being deleted")
		}
	}
	for _, claim := range h.claims {
		if claim.Tool == ownership.Other {
			return fmt.Errorf("%s owns it, and adopt cannot keep that from deleting it; %s", claim.Name, claim.Remedy(set))
		}
	}
	if h.releaseUnseen() && stored.partial {
		return fmt.Errorf("the stored revisions of Helm release %s were not found with these credentials; "+
			"use a context that may list Secrets and ConfigMaps in all namespaces, and update the release's", h.helmMarks().Release)
	}
	for _, r := range h.releases {
		if err := r.busy(); err != nil {
			return err
		}
	}
	return nil
}

func (h *handover) helmMarks() ownership.HelmMarks {
	if h.live == nil {
		return ownership.HelmMarks{}
	}
	return ownership.ReadHelmMarks(h.live)
}

// releaseUnseen reports whether the CRD names a release that was not found.
func (h *handover) releaseUnseen() bool {
	marked := h.helmMarks().Release
	return marked.Name != "" && !slices.ContainsFunc(h.releases, func(r *release) bool { return r.name == marked })
}

// tools returns those that hold the CRD, and those that an earlier run took it from.
func (h *handover) tools() []ownership.Tool {
	tools := ownership.Dismissed(h.live)
	for _, claim := range h.claims {
		tools = append(tools, claim.Tool)
	}
	if len(h.releases) > 0 {
		tools = append(tools, ownership.Helm)
	}
	return slices.Compact(slices.Sorted(slices.Values(tools)))
}

// chartKeeps reports whether the CRD's chart tells Helm never to delete it. Once the
// revisions no longer have the CRD, only the CRD remembers.
func (h *handover) chartKeeps() bool {
	for _, r := range h.releases {
		if how := r.hold(h.Name); r.name == h.helmMarks().Release && how != notHeld {
			return how == heldAndKept
		}
	}
	return h.live.Annotations[ownership.KeyChartKeeps] != ""
}

// shields returns the annotations that go on before anything else is changed.
func (h *handover) shields() map[string]string {
	shields := map[string]string{}
	for _, tool := range h.tools() {
		maps.Copy(shields, tool.Shields(h.live.Annotations))
	}
	if h.chartKeeps() {
		shields[ownership.KeyChartKeeps] = "true"
	}
	return shields
}

// shielded returns the CRD's metadata with its shields on.
func (h *handover) shielded() *metav1.ObjectMeta {
	crd := h.live.DeepCopy()
	delete(crd.Annotations, ownership.KeyChartKeeps)
	for key, value := range h.shields() {
		metav1.SetMetaDataAnnotation(crd, key, value)
	}
	return crd
}

// adopted returns the CRD's metadata once its old owners have let go.
func (h *handover) adopted(set string) *metav1.ObjectMeta {
	crd := h.live.DeepCopy()
	for _, tool := range h.tools() {
		tool.Dismiss(crd)
	}
	metav1.SetMetaDataLabel(crd, v1alpha1.LabelSet, set)
	return crd
}

func (h *handover) stopped() bool { return h.State == Refused || h.State == Failed }

func (h *handover) fail(err error) {
	if err != nil {
		h.State, h.Reason = Failed, err.Error()
	}
}

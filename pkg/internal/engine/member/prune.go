package member

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// prune lets go of the CRDs that carry the set's label and are not in its revision.
func (p *pass) prune(ctx context.Context, snapshot Snapshot) {
	for _, name := range slices.Sorted(maps.Keys(snapshot)) {
		crd := snapshot[name]
		if stamp.Read(crd).Set != p.Set.Set || p.Bundle != nil && p.Bundle.Get(name) != nil {
			continue
		}
		result := CRD{Name: name, Action: plan.ActionNone, State: v1alpha1.StateSynced, Leaving: true}
		if err := p.letGo(ctx, crd, &result); err != nil {
			result.fail(err)
		}
		p.leaving = append(p.leaving, result)
	}
}

func (p *pass) letGo(ctx context.Context, crd *metav1.ObjectMeta, result *CRD) error {
	wanted, mayBeWanted := p.Wanted(crd.Name)
	if wanted {
		// The other set takes it over in one write, so it is never without a label.
		return nil
	}
	if p.Policy.Deletion == v1alpha1.DeletionIfEmpty && crd.DeletionTimestamp == nil {
		if mayBeWanted {
			result.Message = "kept, since another set's newest revision is not here yet"
		} else if err := p.deleteIfEmpty(ctx, crd.Name, result); err != nil {
			return fmt.Errorf("deleting it if it is empty: %w", err)
		}
		// While the set lasts it keeps the CRD, to delete it once it is empty.
		if result.Message == "" || p.Bundle != nil {
			return nil
		}
	}
	if err := p.member.release(ctx, crd); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("releasing it: %w", err)
	}
	result.Wrote = VerbRelease
	return nil
}

// deleteIfEmpty says in result.Message why it keeps a CRD. An object that is
// created between the count and the deletion goes with the CRD; Kubernetes has
// no lock that would prevent it.
func (p *pass) deleteIfEmpty(ctx context.Context, name string, result *CRD) error {
	live, err := p.member.read(ctx, name)
	if err != nil || live == nil || live.DeletionTimestamp != nil || stamp.Read(&live.ObjectMeta).Set != p.Set.Set {
		return err
	}
	if apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established) {
		count, err := countObjects(ctx, p.member.objectsOf(live), live)
		if err != nil {
			return err
		}
		if count > 0 {
			result.Message = "not deleted: it still has " + excerpt.Count(count, "object")
			return nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lock := &metav1.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion}
	if err := p.member.crds.Delete(ctx, name, metav1.DeleteOptions{Preconditions: lock}); err != nil {
		return client.IgnoreNotFound(err)
	}
	result.Wrote = VerbDelete
	return nil
}

// release takes the stamp off a CRD and leaves the rest. The lock keeps it from
// taking off the stamp of a set that has just adopted the CRD.
func (m *Member) release(ctx context.Context, crd *metav1.ObjectMeta) error {
	before := &metav1.PartialObjectMetadata{ObjectMeta: *crd}
	after := before.DeepCopy()
	stamp.Stamp{}.Write(&after.ObjectMeta)
	patch, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = m.CRDMetadata().Patch(ctx, crd.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: stamp.FieldManager})
	return err
}

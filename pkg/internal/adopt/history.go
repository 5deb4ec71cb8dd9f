package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"
)

// pageSize is small because a revision can take a megabyte.
const pageSize = 25

// history is what Helm has stored on a cluster.
type history struct {
	releases []*release
	// partial says that some namespaces could not be searched.
	partial bool
}

// readHistory searches every namespace, since no mark on a CRD says where its release is
// stored, or which other releases once had it. Without that right it tries the likely ones.
func (c *cluster) readHistory(ctx context.Context, likely []string) (history, error) {
	var h history
	for _, s := range []store{inSecrets, inConfigMaps} {
		found, err := c.readReleases(ctx, s, metav1.NamespaceAll, nil)
		if apierrors.IsForbidden(err) {
			h.partial, err = true, nil
			for _, namespace := range likely {
				some, err := c.readReleases(ctx, s, namespace, nil)
				if err != nil && !apierrors.IsForbidden(err) {
					return h, err
				}
				found = append(found, some...)
			}
		}
		if err != nil {
			return h, err
		}
		h.releases = append(h.releases, found...)
	}
	return h, nil
}

func (c *cluster) readReleases(ctx context.Context, s store, namespace string, only labels.Set) ([]*release, error) {
	var releases []*release
	byName := map[types.NamespacedName]*release{}
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return s.list(ctx, c.core, namespace, opts)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	selector := labels.Merge(only, labels.Set{"owner": "helm"}).String()
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		object := item.(metav1.Object)
		rel, err := decode(c.driverOf(ctx, object), object.GetName())
		if err != nil {
			return nil //nolint:nilerr // Helm passes over it too, and so deletes nothing by it.
		}
		rev, err := summarize(rel)
		if err != nil {
			return nil //nolint:nilerr // Helm stops at such a manifest before it deletes anything.
		}
		for crd := range rev.crds {
			if c.Bundle.Get(crd) != nil {
				rev.object = object
			}
		}
		key := types.NamespacedName{Namespace: object.GetNamespace(), Name: rel.Name}
		if byName[key] == nil {
			byName[key] = &release{name: types.NamespacedName{Namespace: rel.Namespace, Name: rel.Name}, store: s, storage: key.Namespace}
			releases = append(releases, byName[key])
		}
		byName[key].revisions = append(byName[key].revisions, rev)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the %ss that Helm keeps its releases in: %w", s, err)
	}
	for _, r := range releases {
		slices.SortFunc(r.revisions, func(a, b revision) int { return cmp.Compare(a.number, b.number) })
	}
	return releases, nil
}

// of returns the releases that have had a CRD, or that its marks name.
func (h history) of(crd string, marked types.NamespacedName) []*release {
	return slices.DeleteFunc(slices.Clone(h.releases), func(r *release) bool { return r.name != marked && r.hold(crd) == notHeld })
}

// rewrite takes CRDs out of every revision of a release, and returns the revisions that
// had each. It ends with the newest, so that a run which was cut short still finds there
// how the chart has them.
func (c *cluster) rewrite(ctx context.Context, r *release, crds []string) (map[string][]int, error) {
	had := map[string][]int{}
	for _, rev := range r.revisions {
		present := slices.DeleteFunc(slices.Clone(crds), func(crd string) bool { return rev.crds[crd] == notHeld })
		if len(present) > 0 {
			if err := c.rewriteRevision(ctx, rev.object, present); err != nil {
				return had, fmt.Errorf("changing revision %d of %s: %w", rev.number, r, err)
			}
		}
		for _, crd := range present {
			had[crd] = append(had[crd], rev.number)
		}
	}
	if len(had) == 0 || c.DryRun {
		return had, nil
	}
	return had, c.confirm(ctx, r, crds)
}

func (c *cluster) rewriteRevision(ctx context.Context, object metav1.Object, crds []string) error {
	d := c.driverOf(ctx, object)
	rel, err := decode(d, object.GetName())
	if err != nil {
		return err
	}
	if err := strip(rel, func(crd string, _ hold) bool { return slices.Contains(crds, crd) }); err != nil {
		return err
	}
	return d.Update(object.GetName(), rel)
}

// confirm catches a Helm that has begun on the release since it was read.
func (c *cluster) confirm(ctx context.Context, r *release, crds []string) error {
	again, err := c.readReleases(ctx, r.store, r.storage, labels.Set{"name": r.name.Name})
	for _, now := range again {
		if now.busy() != nil || slices.ContainsFunc(crds, func(crd string) bool { return now.hold(crd) != notHeld }) {
			return fmt.Errorf("%s was changed meanwhile; run adopt again", r)
		}
	}
	return err
}

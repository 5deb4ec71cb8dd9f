package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
)

const setTemplate = `apiVersion: crdfleet.io/v1alpha1
kind: CRDSet
metadata:
  name: %s
spec:
  source:
    interval: 1s
    git: {url: %q, ref: main, path: %s}
  clusterSelector:
    matchLabels: {env: prod}
`

func (d *demo) createSet(ctx context.Context) (err error) {
	if d.git, err = gitserver.New(gitserver.Options{}); err != nil {
		return err
	}
	if _, err := d.commit(d.first); err != nil {
		return err
	}
	say("A local Git repository holds %d CRDs. A CRDSet names it, and picks clusters by label:", len(d.first.bundle.CRDs()))
	set := fmt.Sprintf(setTemplate, setName, d.git.URL, repositoryPath)
	fmt.Println()
	quote(set)
	if err := os.WriteFile(filepath.Join(d.dir, "crdset.yaml"), []byte(set), 0o600); err != nil {
		return err
	}
	if err := d.show(ctx, "kubectl apply -f crdset.yaml"); err != nil {
		return err
	}
	if err := await(ctx, "Every member served them", d.syncedAt(d.first)); err != nil {
		return err
	}
	return d.show(ctx, "crdfleet status", "kubectl --context "+members[0]+" get crds")
}

func (d *demo) commit(r release) (hash string, err error) {
	d.head = r
	return d.git.Commit(r.subject, r.files)
}

func (d *demo) pushCommit(ctx context.Context) error {
	commit, err := d.commit(d.next)
	if err != nil {
		return err
	}
	say("Someone pushes %.7s, %q. The hub finds it at its next poll, and tries it on each member in a dry run before it writes there.",
		commit, d.next.subject)
	if err := await(ctx, "Every member had followed", d.syncedAt(d.next)); err != nil {
		return err
	}
	if err := d.show(ctx, "crdfleet status "+setName); err != nil {
		return err
	}
	say("Only what changed was written, and each CRD says which commit wrote it:")
	return d.show(ctx, "kubectl --context "+members[1]+
		` get crds -o custom-columns=NAME:.metadata.name,GENERATION:.metadata.generation,CHANGE:.metadata.annotations.kubernetes\.io/change-cause`)
}

func (d *demo) healDrift(ctx context.Context) error {
	const stray = "oops"
	member, name := members[2], d.next.bundle.CRDs()[0].Name()
	names := " -o jsonpath={.spec.names}"

	say("Someone gives a CRD on %s a short name by hand:", member)
	err := d.show(ctx, fmt.Sprintf(`kubectl --context %s patch crd %s --type=merge -p {"spec":{"names":{"shortNames":[%q]}}}`, member, name, stray)+names)
	if err != nil {
		return err
	}
	err = await(ctx, "The hub watches its members, so it had put that right", func(ctx context.Context) error {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := d.servers[member].Client.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
			return err
		}
		if slices.Contains(crd.Spec.Names.ShortNames, stray) {
			return fmt.Errorf("%s still has the short name %q", name, stray)
		}
		return d.syncedAt(d.next)(ctx)
	})
	if err != nil {
		return err
	}
	return d.show(ctx, fmt.Sprintf("kubectl --context %s get crd %s", member, name)+names, "kubectl get crdsets")
}

// syncedAt checks that the hub reports r on every member, and that the members agree.
func (d *demo) syncedAt(r release) func(context.Context) error {
	return func(ctx context.Context) error {
		var set v1alpha1.CRDSet
		if err := d.servers[hubName].Client.Get(ctx, client.ObjectKey{Name: setName}, &set); err != nil {
			return err
		}
		status := set.Status
		if status.Revision == nil || status.Revision.Digest != r.bundle.Digest() || status.Clusters == nil ||
			int(status.Clusters.Synced) != len(members) || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("the set is not Ready at %q: conditions %v, problems %v", r.subject, status.Conditions, status.Problems)
		}
		for _, member := range members {
			var crds metav1.PartialObjectMetadataList
			crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
			if err := d.servers[member].Client.List(ctx, &crds, client.MatchingLabels{v1alpha1.LabelSet: setName}); err != nil {
				return err
			}
			if got, want := len(crds.Items), len(r.bundle.CRDs()); got != want {
				return fmt.Errorf("%s has %d of the set's %d CRDs", member, got, want)
			}
		}
		return nil
	}
}

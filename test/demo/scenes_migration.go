package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	// settleFlag is safe here because nothing else writes the demo's objects.
	settleFlag = "--migration-settle=1s"

	ticketCRD  = "tickets." + greetingGroup
	ticketFile = repositoryPath + "/crdfleet-demo-tickets.yaml"
	tickets    = 25
)

func (d *demo) retireVersion(ctx context.Context) error {
	member := members[1]
	alpha, err := d.withTickets("Add Ticket v1alpha1", "v1alpha1")
	if err != nil {
		return err
	}
	stable, err := d.withTickets("Replace Ticket v1alpha1 by v1", "v1")
	if err != nil {
		return err
	}
	showVersions := fmt.Sprintf("kubectl --context %s get crd %s -o custom-columns=VERSIONS:.spec.versions[*].name,STORED:.status.storedVersions", member, ticketCRD)

	say("A new API starts out as v1alpha1, and %s comes to store %d objects in that version.", member, tickets)
	if err := d.land(ctx, alpha, "Every member served it"); err != nil {
		return err
	}
	if err := d.createTickets(ctx, member); err != nil {
		return err
	}
	if err := d.show(ctx, showVersions); err != nil {
		return err
	}

	say("The next release has only v1. An API server refuses that while v1alpha1 is stored, so the plan takes several steps:")
	if err := d.checkOut(stable); err != nil {
		return err
	}
	if err := d.show(ctx, fmt.Sprintf("crdfleet plan -f %s --set %s --context %s", repositoryPath, setName, member)); err != nil {
		return err
	}
	say("It is one commit all the same. This hub runs with %s to keep the demo short; by default a migration waits 65s, to outlast any write in flight.", settleFlag)
	if err := d.land(ctx, stable, "Every member had retired v1alpha1"); err != nil {
		return err
	}
	if err := d.checkRetired(ctx, member); err != nil {
		return err
	}
	return d.show(ctx, showVersions,
		fmt.Sprintf("kubectl --context %s get tickets.v1.%s ticket-7 -o custom-columns=NAME:.metadata.name,VERSION:.apiVersion,SIZE:.spec.size", member, greetingGroup))
}

// withTickets adds the Ticket CRD, with one version, to the newest release.
func (d *demo) withTickets(subject, version string) (release, error) {
	return d.head.with(subject, ticketFile, harness.YAML(harness.CRD(greetingGroup, "Ticket", harness.WithVersions(version))))
}

// land commits r and waits for the fleet to follow.
func (d *demo) land(ctx context.Context, r release, outcome string) error {
	if _, err := d.commit(r); err != nil {
		return err
	}
	return await(ctx, outcome, d.syncedAt(r))
}

func (d *demo) createTickets(ctx context.Context, member string) error {
	var objects strings.Builder
	for i := range tickets {
		fmt.Fprintf(&objects, "---\napiVersion: %s/v1alpha1\nkind: Ticket\nmetadata: {name: ticket-%d, namespace: default}\nspec: {size: %[2]d}\n", greetingGroup, i)
	}
	if err := os.WriteFile(filepath.Join(d.dir, "tickets.yaml"), []byte(objects.String()), 0o600); err != nil {
		return err
	}
	_, err := d.run(ctx, "kubectl", "--context", member, "create", "-f", "tickets.yaml")
	return err
}

func (d *demo) checkRetired(ctx context.Context, member string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := d.servers[member].Client.Get(ctx, client.ObjectKey{Name: ticketCRD}, &crd); err != nil {
		return err
	}
	if !slices.Equal(crd.Status.StoredVersions, []string{"v1"}) {
		return fmt.Errorf("%s stores %v on %s, not v1 alone", ticketCRD, crd.Status.StoredVersions, member)
	}
	// kubectl would go on believing what it discovered before the retirement.
	return os.RemoveAll(filepath.Join(d.dir, ".kube", "cache"))
}

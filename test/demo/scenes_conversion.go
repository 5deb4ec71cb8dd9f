package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// userOfField is the one member that has an object with the renamed field.
var userOfField = members[0]

func (d *demo) renameField(ctx context.Context) error {
	last := d.head
	if err := d.stopHarm(ctx); err != nil {
		return err
	}
	if err := d.convert(ctx); err != nil {
		return err
	}
	return d.rollBack(ctx, last)
}

func (d *demo) stopHarm(ctx context.Context) error {
	harmful, err := d.head.with(d.rename.subject, d.rename.crd.name, d.rename.crd.data)
	if err != nil {
		return err
	}
	say("A team on %s has an object:", userOfField)
	fmt.Println()
	quote(d.rename.object)
	if err := os.WriteFile(filepath.Join(d.dir, "object.yaml"), []byte(d.rename.object), 0o600); err != nil {
		return err
	}
	if err := d.show(ctx, "kubectl --context "+userOfField+" create -f object.yaml"); err != nil {
		return err
	}

	say("A pull request, %q, would take its field away. Its check asks the whole fleet what that would do:", harmful.subject)
	if err := d.checkOut(harmful); err != nil {
		return err
	}
	err = d.show(ctx, fmt.Sprintf("crdfleet plan -f %s --set %s --selector env=prod", repositoryPath, setName))
	if exit, exited := errors.AsType[*exec.ExitError](err); !exited || exit.ExitCode() != 2 {
		return errors.Join(errors.New("the plan should have been blocked"), err)
	}

	if _, err := d.commit(harmful); err != nil {
		return err
	}
	say("The plan exits with status 2, but someone merges it anyway. The hub runs the same check.")
	err = await(ctx, "It had stopped the commit on "+userOfField+", and nowhere else,", d.counted(harmful, func(n v1alpha1.ClusterCounts) bool {
		return n.Blocked == 1 && n.Established == n.Total-1
	}))
	if err != nil {
		return err
	}
	return d.showSpec(ctx, d.rename.before)
}

func (d *demo) convert(ctx context.Context) error {
	mended, err := d.head.with("Convert the objects", d.rename.rules.name, d.rename.rules.data)
	if err != nil {
		return err
	}
	say("The object is whole. One more commit, with a rule beside the CRDs, says where the value goes:")
	fmt.Println()
	quote(string(d.rename.rules.data))
	if _, err := d.commit(mended); err != nil {
		return err
	}
	err = await(ctx, "The object had both shapes, for the old operator and the new,", d.counted(mended, func(n v1alpha1.ClusterCounts) bool {
		return n.AwaitingCutover > 0 && n.Established == n.Total
	}))
	if err != nil {
		return err
	}
	if err := d.show(ctx, "crdfleet status "+setName); err != nil {
		return err
	}
	if err := d.showSpec(ctx, d.rename.inHold); err != nil {
		return err
	}

	say("That is Hold, and it lasts until the new operator has rolled out and someone says so:")
	if err := d.show(ctx, "crdfleet approve "+setName+" --cutover"); err != nil {
		return err
	}
	if err := await(ctx, "The old field had left the object, and then the CRD,", d.syncedAt(mended)); err != nil {
		return err
	}
	return d.showSpec(ctx, d.rename.after)
}

func (d *demo) rollBack(ctx context.Context, to release) error {
	say("The new operator turns out to be bad. The object has kept its old value in an annotation, so going back needs no rule. It could wait in Hold too, but is approved at once:")
	if err := d.show(ctx, "crdfleet rollback "+setName, "crdfleet approve "+setName+" --cutover"); err != nil {
		return err
	}
	if err := await(ctx, "The fleet and the object were as before", d.syncedAt(to)); err != nil {
		return err
	}
	return d.showSpec(ctx, d.rename.before)
}

// showSpec prints the object's spec, and fails unless that is want.
func (d *demo) showSpec(ctx context.Context, want string) error {
	have, err := d.showOne(ctx, fmt.Sprintf("kubectl --context %s get -f object.yaml -o jsonpath={.spec}", userOfField))
	if err == nil && have != want {
		err = fmt.Errorf("the object's spec should be %s, and is %s", want, have)
	}
	return err
}

// checkOut puts a release's files where the commands run.
func (d *demo) checkOut(r release) error {
	for name, data := range r.files {
		path := filepath.Join(d.dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// counted checks that the set is at r, and how many members are in which state.
func (d *demo) counted(r release, expected func(v1alpha1.ClusterCounts) bool) func(context.Context) error {
	return func(ctx context.Context) error {
		var set v1alpha1.CRDSet
		if err := d.servers[hubName].Client.Get(ctx, client.ObjectKey{Name: setName}, &set); err != nil {
			return err
		}
		status := set.Status
		if status.Revision == nil || status.Revision.Digest != r.bundle.Digest() || status.Clusters == nil || !expected(*status.Clusters) {
			return fmt.Errorf("the set is not as expected at %q: clusters %+v, problems %v", r.subject, status.Clusters, status.Problems)
		}
		return nil
	}
}

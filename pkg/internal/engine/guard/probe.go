package guard

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// Effect says whether the guard's policy is at work on a cluster.
type Effect int

// The effects.
const (
	Unknown Effect = iota
	Absent
	InEffect
)

// probe brings its own label, so that any CRD will do.
const probe = `{"metadata":{"labels":{"crdfleet.io/set":"probe"},"annotations":{"crdfleet.io/guard-probe":"true"}}}`

// Probe tries, in a dry run, an update of a CRD that the guard always refuses. That the
// policy exists would prove less: its binding may be gone, or only warn. An effect is
// Unknown with an error.
func Probe(ctx context.Context, crds metadata.ResourceInterface, crd string) (Effect, error) {
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: stamp.FieldManager}
	_, err := crds.Patch(ctx, crd, types.MergePatchType, []byte(probe), options)
	if err == nil {
		return Absent, nil
	}
	if denial, denied := objects.DenialOf(err); denied && denial.Policy == Name {
		return InEffect, nil
	}
	return Unknown, err
}

package plan

import (
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Step is one thing to do on a member. Each can be run twice.
type Step interface {
	// String says what the step does, as crdfleet plan prints it.
	fmt.Stringer
	// Risks says what the step could lose.
	Risks() Risk
	// After returns the progress once the step has succeeded.
	After(Progress) Progress
}

// Update is a step that creates or replaces the CRD.
type Update interface {
	Step
	// Object shares its schemas with the bundle, and carries the resourceVersion
	// that the verdict rests on.
	Object() *apiextensionsv1.CustomResourceDefinition
}

// Wait lets time pass.
type Wait struct {
	For time.Duration
	// Settle is set to the settling time, if that is what is waited out.
	Settle time.Duration
}

// Risks implements [Step].
func (Wait) Risks() Risk { return 0 }

// After implements [Step].
func (Wait) After(p Progress) Progress { return p }

func (w Wait) String() string {
	if w.Settle == 0 {
		return "wait for the API servers to take up the CRD"
	}
	return "wait out the settling time, for requests in flight"
}

// Trim records in status.storedVersions that every object is in one version.
type Trim struct{ Storage string }

// Risks implements [Step].
func (Trim) Risks() Risk { return Vouches }

// After implements [Step].
func (Trim) After(p Progress) Progress { return p }

func (t Trim) String() string { return "trim status.storedVersions to " + t.Storage }

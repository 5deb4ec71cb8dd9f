package plan

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// terminating waits for a CRD to go, and finds out what holds it.
func terminating(o Observation) (Verdict, Question) {
	census := o.Facts.Census
	if census == nil {
		return Verdict{}, AskCensus{Finalizers: true}
	}
	v := Verdict{Action: ActionCreate, Standing: Standing{Cause: Terminating}}
	if o.stamp().Set == "" {
		v.Cause = TerminatingUnwatched
	}
	own := without(o.Live.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer)
	switch held := census.Finalizing; {
	case held.Objects > 0:
		v.Subject = fmt.Sprintf("%s (%s) with the finalizers %s", excerpt.Count(held.Objects, "object"), list(held.Examples), list(census.Finalizers))
	case len(own) > 0:
		v.Subject = "its own finalizers " + excerpt.List(own, 5)
	case census.Err != nil:
		v.Subject = fmt.Sprintf("objects that cannot be listed (%v) and may have finalizers", census.Err)
	}
	return v, nil
}

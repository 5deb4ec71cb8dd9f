package migration_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/test/harness"
)

// freeze has an admission policy refuse updates of w0 through version with 422,
// in words that quote its colour. It returns the policy's name.
func (w *widgets) freeze(version string) string {
	w.t.Helper()
	meta := metav1.ObjectMeta{Name: "frozen-" + w.set}
	for _, object := range []client.Object{
		&registrationv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &registrationv1.MatchResources{
				MatchPolicy: new(registrationv1.Exact),
				ResourceRules: []registrationv1.NamedRuleWithOperations{{RuleWithOperations: registrationv1.RuleWithOperations{
					Operations: []registrationv1.OperationType{registrationv1.Update},
					Rule:       registrationv1.Rule{APIGroups: []string{w.group}, APIVersions: []string{version}, Resources: []string{"widgets"}},
				}}},
			},
			Validations: []registrationv1.Validation{{
				Expression: "object.metadata.name != 'w0'", MessageExpression: "object.spec.colour + ' is out of fashion'",
			}},
		}},
		&registrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: registrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: meta.Name, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny},
		}},
	} {
		must(w.t, w.server.Client.Create(w.t.Context(), object))
		w.t.Cleanup(func() { must(w.t, w.server.Client.Delete(context.Background(), object)) })
	}
	harness.Eventually(w.t, func() error {
		if err := w.patch(w.server, "probe", "v1", "w0", "{}", metav1.DryRunAll); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), private) {
			return fmt.Errorf("the policy is not in force: %s", apierrors.ReasonForError(err))
		}
		return nil
	})
	return meta.Name
}

func TestAPolicysRefusalIsReportedAndNotEvaded(t *testing.T) {
	t.Parallel()
	for name, version := range map[string]string{"in every version": "*", "in the new version alone": "v1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWidgets(t, harness.Shared(t, 0))
			w.apply(fine, w.release("v1alpha1", "v1"))
			w.populate("v1alpha1", 3)
			policy, user := w.freeze(version), w.actAs(harness.Everything)

			got := w.apply(failed, w.release("v1"))
			got.mentions(t, "default/w0", policy)
			if strings.Contains(got.printed.String(), "invalid under") {
				t.Errorf("the schema gets the blame: %v", got.printed)
			}
			for _, write := range w.server.Requests(t, harness.Filter{User: user.Name, Resource: "widgets", Verbs: harness.Writes, DryRun: new(false)}) {
				if strings.Contains(write.URI, "/v1alpha1/") {
					t.Errorf("a write went through the old version: %v", write)
				}
			}
			w.wantEncoded("v1alpha1", "w0")
			w.wantWhole()
		})
	}
}

package member

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

const messageLimit = 700

// AwaitingPermission begins the message of a CRD that is Progressing only until someone grants a right.
const AwaitingPermission = "waiting for permission: "

// failure is an error that is known to be the member's, although it is not an
// answer of its server.
type failure struct{ error }

// explain says what an error means for the work that it stopped.
func explain(err error) (v1alpha1.State, string) {
	message := excerpt.Text(err.Error(), messageLimit)
	var status apierrors.APIStatus
	switch {
	case errors.As(err, new(failure)):
	case lostRace(err):
		return v1alpha1.StateProgressing, "changed meanwhile; checking again"
	case objects.CauseOf(err) == objects.Permission:
		// Permissions are often granted together with the cluster, and arrive late.
		return v1alpha1.StateProgressing, AwaitingPermission + message
	case !errors.As(err, &status), apierrors.IsUnauthorized(err):
		return v1alpha1.StateUnknown, message
	}
	return v1alpha1.StateFailed, message
}

// grant says how a right is given, for which join takes these flags.
func (m *Member) grant(flags string) string {
	if m.Name == "" {
		return "grant it, which for a hub's account is `crdfleet join CLUSTER " + flags + "`"
	}
	return "grant it with `crdfleet join " + m.Name + " " + flags + "`"
}

func lostRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, errRespecified)
}

// refusal says why the server will not take a CRD, or "" if err is no such verdict.
func refusal(err error) string {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return ""
	}
	if denial, denied := objects.DenialOf(err); denied {
		return denialWords(denial)
	}
	if !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) && !apierrors.IsRequestEntityTooLargeError(err) {
		return ""
	}
	reason := err.Error()
	if details := status.Status().Details; details != nil && len(details.Causes) > 0 {
		var causes []string
		for _, cause := range details.Causes {
			causes = append(causes, cause.Field+": "+withoutDump(cause.Message))
		}
		reason = excerpt.List(causes, 3)
	}
	return excerpt.Text("the server refuses it: "+reason, messageLimit)
}

// denialWords says who refuses a CRD, and the way past. No waiver is one.
func denialWords(denial objects.Denial) string {
	remedy := "Have its owner allow the change"
	if denial.Binding != "" {
		remedy = "If the change is meant, run kubectl delete validatingadmissionpolicybinding " + denial.Binding + " on that cluster, and put the binding back afterwards"
	}
	return fmt.Sprintf("%s refuses it: %q. %s", denial, excerpt.Text(denial.Words, 300), remedy)
}

// withoutDump cuts the middle out of a long cause. The server prints the
// offending value, which can be a whole schema, before the reason.
func withoutDump(cause string) string {
	const head, tail = 60, 240
	if len(cause) <= head+tail {
		return cause
	}
	return excerpt.Text(cause, head) + strings.ToValidUTF8(cause[len(cause)-tail:], "")
}

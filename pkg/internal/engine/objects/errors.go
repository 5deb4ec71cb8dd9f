package objects

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cause is why a server refused a request. Its status code does not tell: admission
// may answer with any, and a failed conversion has none of its own.
type Cause int

// The causes.
const (
	// Other is any cause that the status code tells well enough, and any error that is no answer.
	Other Cause = iota
	Conversion
	Admission
	AdmissionDown
	Schema
	Permission
)

// refusal is an answer of the server without its words.
type refusal struct {
	*apierrors.StatusError
	cause Cause
}

func (r refusal) Unwrap() error { return r.StatusError }

// admitter finds who denied a request. The name comes before anything that it says.
var admitter = regexp.MustCompile(`admission webhook "([^"]+)" denied the request|[pP]olicy '([^']+)'(?: with binding '[^']*')? denied request`)

// CauseOf returns the cause of an error, of this package or straight from a client.
// This is the one place at which a server's words are read.
func CauseOf(err error) Cause {
	if known, ok := errors.AsType[refusal](err); ok {
		return known.cause
	}
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return Other
	}
	switch said := answer.ErrStatus.Message; {
	case admitter.MatchString(said):
		return Admission
	case strings.Contains(said, "failed calling webhook"):
		return AdmissionDown
	case apierrors.IsInvalid(err):
		return Schema
	case strings.Contains(said, "conversion webhook"):
		return Conversion
	case apierrors.IsForbidden(err):
		return Permission
	}
	return Other
}

// discreet rewords the error of a request for objects, keeping its status code.
// Webhooks and validation quote values, and those must not reach a log or a status.
func (k Kind) discreet(verb string, err error) error {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		if _, transport := errors.AsType[net.Error](err); transport || errors.Is(err, context.Canceled) {
			return err
		}
		return errors.New("the server's answer cannot be read")
	}
	said, cause := answer.ErrStatus, CauseOf(err)
	var message string
	switch cause {
	case Conversion:
		message = "the conversion webhook fails"
	case Admission:
		if who := admitter.FindStringSubmatch(said.Message); who[1] != "" {
			message = fmt.Sprintf("admission webhook %q denied the request", who[1])
		} else {
			message = fmt.Sprintf("admission policy %q denied the request", who[2])
		}
	case AdmissionDown:
		message = "an admission webhook cannot be called"
	case Schema:
		message = "it is invalid under the schema"
	case Permission:
		message = fmt.Sprintf("the permission to %s %s in all namespaces is missing", verb, k.Resource)
	case Other:
		message = fmt.Sprintf("the server answers %d %s", said.Code, said.Reason)
	}
	return refusal{&apierrors.StatusError{ErrStatus: metav1.Status{Code: said.Code, Reason: said.Reason, Message: message}}, cause}
}

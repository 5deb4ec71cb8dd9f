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
	// fault is how a webhook failed.
	fault string
}

func (r refusal) Unwrap() error { return r.StatusError }

// admitter finds who denied a request. The name comes before anything that it says.
var admitter = regexp.MustCompile(`admission webhook "([^"]+)" denied the request|[pP]olicy '([^']+)'(?: with binding '([^']*)')? denied request`)

// Denial is a refusal by a webhook, or by a policy through its binding.
type Denial struct {
	Webhook, Policy, Binding string
	// Words are the admitter's own, and may quote what was sent.
	Words string
}

// DenialOf returns who denied a request, for an error straight from a client.
func DenialOf(err error) (_ Denial, denied bool) {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return Denial{}, false
	}
	who := admitter.FindStringSubmatch(answer.ErrStatus.Message)
	if who == nil {
		return Denial{}, false
	}
	_, words, _ := strings.Cut(answer.ErrStatus.Message, who[0])
	return Denial{Webhook: who[1], Policy: who[2], Binding: who[3], Words: strings.TrimPrefix(words, ": ")}, true
}

// String names the admitter.
func (d Denial) String() string {
	if d.Webhook != "" {
		return fmt.Sprintf("admission webhook %q", d.Webhook)
	}
	return fmt.Sprintf("admission policy %q", d.Policy)
}

// CauseOf returns the cause of an error, of this package or straight from a client.
// This file is the one place at which a server's words are read.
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
	var message, fault string
	switch cause {
	case Conversion:
		fault = webhookFault(said.Message)
		message = "the conversion webhook fails: " + fault
	case Admission:
		denial, _ := DenialOf(err)
		message = denial.String() + " denied the request"
	case AdmissionDown:
		message = "an admission webhook cannot be called: " + webhookFault(said.Message)
	case Schema:
		message = "it is invalid under the schema"
	case Permission:
		message = strings.TrimSuffix(fmt.Sprintf("the permission to %s %s in all namespaces is missing; %s", verb, k.Resource, k.Grant), "; ")
	case Other:
		message = fmt.Sprintf("the server answers %d %s", said.Code, said.Reason)
	}
	return refusal{&apierrors.StatusError{ErrStatus: metav1.Status{Code: said.Code, Reason: said.Reason, Message: message}}, cause, fault}
}

package objects

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
	said := answer.ErrStatus
	message := fmt.Sprintf("the server answers %d %s", said.Code, said.Reason)
	switch {
	case ConversionFailed(err):
		message = "the conversion webhook fails"
	case DeniedByAdmission(err):
		message = "admission denied the request"
		if _, rest, ok := strings.Cut(said.Message, `admission webhook "`); ok {
			name, _, _ := strings.Cut(rest, `"`)
			message = fmt.Sprintf("admission webhook %q denied the request", name)
		}
	case strings.Contains(said.Message, "failed calling webhook"):
		message = "an admission webhook cannot be called"
	case apierrors.IsInvalid(err):
		message = "it is invalid under the schema"
	case apierrors.IsForbidden(err):
		message = fmt.Sprintf("the permission to %s %s in all namespaces is missing", verb, k.Resource)
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: said.Code, Reason: said.Reason, Message: message}}
}

// DeniedByAdmission tells a webhook's or a policy's verdict, which may come with
// any status code, from a lack of permission.
func DeniedByAdmission(err error) bool {
	return strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request")
}

// ConversionFailed reports whether a request failed for want of the conversion
// webhook. The server has no status reason for that.
func ConversionFailed(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && strings.Contains(answer.ErrStatus.Message, "conversion webhook")
}

package harness

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// ConversionWebhook converts objects for an API server, on loopback.
type ConversionWebhook struct {
	// Conversion is what a CRD's spec needs to use the webhook.
	Conversion *apiextensionsv1.CustomResourceConversion
	// Down makes every conversion fail while it is true.
	Down atomic.Bool
}

// NewConversionWebhook starts a webhook that lasts as long as the test. It
// gives an object its new apiVersion, and then has convert edit the rest.
func NewConversionWebhook(t testing.TB, convert func(*unstructured.Unstructured)) *ConversionWebhook {
	t.Helper()
	hook := &ConversionWebhook{}
	url, caBundle := serveReviews(t, func(review *apiextensionsv1.ConversionReview) error {
		if hook.Down.Load() {
			return http.ErrServerClosed
		}
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, raw := range review.Request.Objects {
			object := &unstructured.Unstructured{}
			if err := object.UnmarshalJSON(raw.Raw); err != nil {
				return err
			}
			object.SetAPIVersion(review.Request.DesiredAPIVersion)
			convert(object)
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
		}
		return nil
	})
	hook.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: caBundle},
			ConversionReviewVersions: []string{"v1"},
		},
	}
	return hook
}

// AdmitUpdates has a validating webhook on loopback judge every update of an
// API group's objects, for as long as the test lasts. An error from judge is
// the refusal's message. The server takes a moment to start asking.
func (s *Server) AdmitUpdates(t testing.TB, group string, judge func(*admissionv1.AdmissionRequest) error) {
	t.Helper()
	url, caBundle := serveReviews(t, func(review *admissionv1.AdmissionReview) error {
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if err := judge(review.Request); err != nil {
			review.Response.Allowed, review.Response.Result = false, &metav1.Status{Message: err.Error()}
		}
		return nil
	})
	configuration := &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: Name(t)},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:                    "admit." + group,
			ClientConfig:            registrationv1.WebhookClientConfig{URL: &url, CABundle: caBundle},
			Rules:                   updatesOf(group),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
	must(t, s.Client.Create(t.Context(), configuration))
	t.Cleanup(func() { must(t, s.Client.Delete(context.Background(), configuration)) })
}

// MutateUpdates is like AdmitUpdates, for a mutating webhook: what mutate makes
// of an object is what the server stores.
func (s *Server) MutateUpdates(t testing.TB, group string, mutate func(*unstructured.Unstructured)) {
	t.Helper()
	url, caBundle := serveReviews(t, func(review *admissionv1.AdmissionReview) error {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(review.Request.Object.Raw); err != nil {
			return err
		}
		mutate(object)
		mutated, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		response := admission.PatchResponseFromRaw(review.Request.Object.Raw, mutated)
		review.Response = &response.AdmissionResponse
		return response.Complete(admission.Request{AdmissionRequest: *review.Request})
	})
	configuration := &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: Name(t)},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:                    "mutate." + group,
			ClientConfig:            registrationv1.WebhookClientConfig{URL: &url, CABundle: caBundle},
			Rules:                   updatesOf(group),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
	must(t, s.Client.Create(t.Context(), configuration))
	t.Cleanup(func() { must(t, s.Client.Delete(context.Background(), configuration)) })
}

func updatesOf(group string) []registrationv1.RuleWithOperations {
	return []registrationv1.RuleWithOperations{{
		Operations: []registrationv1.OperationType{registrationv1.Update},
		Rule:       registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{"*"}},
	}}
}

// serveReviews sends each review back once answer has filled in its response.
func serveReviews[Review any](t testing.TB, answer func(*Review) error) (url string, caBundle []byte) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review Review
		err := json.NewDecoder(r.Body).Decode(&review)
		if err == nil {
			err = answer(&review)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(&review) // The API server reports an answer that broke off.
	}))
	t.Cleanup(server.Close)
	return server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

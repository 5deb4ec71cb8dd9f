// Package receiver turns the push webhooks of GitHub and GitLab into requests
// to poll a set's source.
//
// A request is an annotation on the set, so any replica of the hub can take a
// webhook. Nothing in a webhook is trusted as content: it only causes a poll.
package receiver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// A signature can be checked only once the body is in memory, so these two
// bound what strangers can make the hub hold.
const (
	maxBody       = 8 << 20
	maxConcurrent = 8
)

// Receiver is the http.Handler for webhooks.
type Receiver struct {
	sets   client.Client
	secret *sharedSecret
	log    logr.Logger
	slots  chan struct{}
}

// New returns a Receiver that lists and annotates CRDSets through sets, and
// accepts the senders who know the token in a Secret, which it reads through live.
func New(sets client.Client, live client.Reader, secret client.ObjectKey, log logr.Logger) *Receiver {
	return &Receiver{
		sets:   sets,
		secret: &sharedSecret{reader: live, key: secret, log: log},
		log:    log,
		slots:  make(chan struct{}, maxConcurrent),
	}
}

// SyncPatch returns a merge patch that asks for a poll of a set's source, and
// the value that status.observedSync has once it is done.
func SyncPatch() (patch []byte, request string) {
	request = rand.Text()
	return fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationSync, request), request
}

// ServeHTTP answers one webhook, on any path.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-request.Context().Done():
		return
	}
	w.Header().Set("Allow", http.MethodPost)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	request.Body = http.MaxBytesReader(w, request.Body, maxBody)
	code, message := r.receive(request)
	r.log.V(1).Info("Answered a webhook", "status", code, "message", message)
	w.WriteHeader(code)
	_, _ = fmt.Fprintln(w, message)
}

func (r *Receiver) receive(request *http.Request) (code int, message string) {
	const refusal = "the signature or token is missing or wrong"
	if request.Method != http.MethodPost {
		return http.StatusMethodNotAllowed, "webhooks are POST requests"
	}
	if request.Header.Get(headerSignature) == "" && request.Header.Get(headerToken) == "" {
		return http.StatusUnauthorized, refusal
	}
	token := r.secret.token(request.Context())
	if len(token) == 0 {
		return http.StatusServiceUnavailable, "the receiver has no secret; see the hub's log"
	}
	body, err := io.ReadAll(request.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d MiB", maxBody>>20)
	} else if err != nil {
		return http.StatusBadRequest, "the body was cut short"
	}
	if !authentic(request.Header, body, token) {
		return http.StatusUnauthorized, refusal
	}
	if !isPush(request.Header) {
		return http.StatusOK, "ignored: this is not a push"
	}
	repositories, err := pushedRepositories(request.Header, body)
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	count, err := r.requestPolls(request.Context(), repositories)
	if err != nil {
		r.log.Error(err, "Cannot pass a push on")
		return http.StatusServiceUnavailable, "the push could not be passed on; see the hub's log"
	}
	return http.StatusOK, "polling " + excerpt.Count(count, "set")
}

// requestPolls annotates the sets that follow one of repositories.
func (r *Receiver) requestPolls(ctx context.Context, repositories map[string]bool) (count int, err error) {
	var sets v1alpha1.CRDSetList
	if err := r.sets.List(ctx, &sets); err != nil {
		return 0, fmt.Errorf("listing sets: %w", err)
	}
	patch, _ := SyncPatch()
	var failures []error
	for _, set := range sets.Items {
		if git := set.Spec.Source.Git; git == nil || set.Spec.Suspend || !repositories[repositoryOf(git.URL)] {
			continue
		}
		count++
		if err := r.sets.Patch(ctx, &set, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("annotating set %s: %w", set.Name, err))
		}
	}
	return count, errors.Join(failures...)
}

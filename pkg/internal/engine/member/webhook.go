package member

import (
	"context"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/objects"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
)

const (
	// conversionTimeout bounds a try of a webhook that hangs.
	conversionTimeout = 10 * time.Second
	conversionPoll    = 100 * time.Millisecond
)

// tryWebhook reads an object through every served version, so that whichever it is
// stored in, it is converted. A success counts only from takenUp, since until then a
// server may go by the former spec. A failure counts at once.
func (m *Member) tryWebhook(ctx context.Context, spec specVersion, step plan.TryWebhook, takenUp time.Time, before plan.Progress) (plan.Progress, error) {
	live, err := m.reread(ctx, spec)
	if err != nil {
		return before, err
	}
	kind := m.objectsOf(live)
	for {
		early := time.Now().Before(takenUp)
		count, err := readThrough(ctx, kind, plan.ServedVersions(&live.Spec))
		switch {
		case ctx.Err() != nil:
			return before, ctx.Err()
		case err == nil && count == 0:
			return step.After(before), nil
		case err == nil && !early:
			return step.After(before), mayPatch(ctx, kind, step.Storage)
		case objects.CauseOf(err) == objects.Permission, apierrors.IsNotFound(err) && !early:
			return before, err
		// A server answers 429 while it fills its cache for the new spec.
		case err != nil && !apierrors.IsNotFound(err) && (!early || !apierrors.IsTooManyRequests(err)):
			before.Webhook, before.WebhookError = plan.WebhookFails, objects.WebhookFault(err)
			return before, nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(conversionPoll):
		}
	}
}

func readThrough(ctx context.Context, kind objects.Kind, versions []string) (count int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, conversionTimeout)
	defer cancel()
	for _, version := range versions {
		if count, err = kind.Count(ctx, version); err != nil || count == 0 {
			break
		}
	}
	return count, err
}

// mayPatch fails if the trial that follows a switch of storage would be forbidden.
// The server authorizes a request before it looks for the object.
func mayPatch(ctx context.Context, kind objects.Kind, version string) error {
	if version == "" {
		return nil
	}
	if _, err := kind.DryRun(ctx, version, cache.ObjectName{Name: "none"}, []byte("{}")); objects.CauseOf(err) == objects.Permission {
		return err
	}
	return nil
}

// converts reports whether an object can be read through two versions, one of which
// it cannot be stored in.
func (m *Member) converts(ctx context.Context, live *apiextensionsv1.CustomResourceDefinition) bool {
	served, readable := plan.ServedVersions(&live.Spec), 0
	if len(served) < 2 {
		return false
	}
	for _, version := range served {
		if count, err := readThrough(ctx, m.objectsOf(live), []string{version}); err == nil && count > 0 {
			readable++
		}
	}
	return readable > 1
}

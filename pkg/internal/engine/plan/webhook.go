package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// TryWebhook finds out whether the live CRD's conversion webhook works.
type TryWebhook struct {
	// NewAddress says that the webhook worked at another address, which comes back if it does not.
	NewAddress bool
	// Storage, if set, is the version that objects are about to be tried in.
	Storage string
}

// Risks implements [Step].
func (TryWebhook) Risks() Risk { return 0 }

// After implements [Step].
func (TryWebhook) After(p Progress) Progress {
	p.Webhook, p.WebhookError = WebhookWorks, ""
	return p
}

func (t TryWebhook) String() string {
	if t.NewAddress {
		return "try the conversion webhook's new clientConfig, and put the old one back if it fails"
	}
	return "wait until the conversion webhook is seen to work"
}

// webhookRecord is what the stamp says of a conversion webhook.
type webhookRecord struct {
	source   stamp.Webhook
	previous *stamp.PreviousWebhook
}

// awaitWebhook keeps the storage version until conversion works. With the webhook
// down, a switch would make every object unwritable.
func (r route) awaitWebhook() *stop {
	if r.from == r.to || !r.converts() || r.Progress.Webhook == WebhookWorks && !r.Set.SkipObjects {
		return nil
	}
	s := &stop{stage: Hold, spec: r.untried(), cause: AwaitingWebhook, subject: r.from}
	if !r.Set.SkipObjects {
		if s.work = (TryWebhook{Storage: r.to}); r.Progress.Webhook == WebhookUntried {
			s.cause = TryingWebhook // Only a failed try is a hold.
		}
	}
	return s
}

// preview looks for values that a webhook loses on the way to a version in which
// nothing is stored yet. Any write through that version would erase them.
func (r route) preview() *stop {
	through := without(union(r.opened(), []string{r.to}), r.from)
	begun := r.stamped() && r.stamp().Unfinished == stamp.Migrating && r.from == r.to && r.stamp().Converting == nil
	if !r.converts() || len(through) == 0 || begun || r.Progress.Objects >= Previewed {
		return nil
	}
	work := Preview{Rewrite{Goal: Previewed, Storage: r.from, Old: through, Spare: r.spare(v1alpha1.RuleDataLoss, through...)}}
	return &stop{stage: Hold, spec: r.untried(), work: r.takenUp(work), cause: r.trying(TryingWebhook)}
}

// untried returns the spec that serves the new versions and stores the old. If their
// webhook has lost values before, only dry runs may write through them.
func (r route) untried() crdSpec {
	spec := r.bridge(r.from, r.open()...)
	if !r.stamped() || !misconverts(r.stamp().Losses) {
		return spec
	}
	return shape.Map(spec, func(version string, s shape.Schema) shape.Schema {
		if slices.Contains(r.opened(), version) {
			return shape.Embargo(s)
		}
		return s
	})
}

// trying returns the cause for a trial under a webhook, unless no trial will be made.
func (r route) trying(otherwise Cause) Cause {
	if r.converts() && !r.Set.SkipObjects {
		return TryingObjects
	}
	return otherwise
}

// tryAddress moves a webhook that works only to where it works too. Nothing but the
// API server can tell, so the new clientConfig is written, tried, and taken back.
func (r route) tryAddress() *stop {
	live, wanted, mark := webhookClient(r.Live.Spec.Conversion), webhookClient(r.want.Conversion), r.stamp()
	if live == nil || wanted == nil {
		return nil
	}
	moves, previous := !equality.Semantic.DeepEqual(live, wanted), mark.PreviousWebhook
	if previous == nil {
		previous = &stamp.PreviousWebhook{Config: *live, Source: mark.Webhook}
	}
	var fails bool
	switch {
	case mark.PreviousWebhook != nil && !moves && r.Progress.Webhook == WebhookWorks:
		return nil
	case mark.PreviousWebhook != nil:
		fails = !moves && r.Progress.Webhook == WebhookFails
	case !moves:
		return nil
	case r.Timing.Retry > 0 && r.justWritten():
		fails = true
	case r.Facts.Converts == nil:
		return &stop{ask: AskConversion{}}
	case !*r.Facts.Converts:
		return nil // There is nothing to break.
	default:
		fails = r.Timing.Retry > 0
	}

	s := &stop{stage: Hold, spec: r.untried()}
	if fails {
		s.spec, s.cause, s.webhook = withClient(s.spec, previous.Config), AddressFails, &webhookRecord{source: previous.Source}
	} else {
		s.work, s.cause = TryWebhook{NewAddress: true}, TryingAddress
		s.webhook = &webhookRecord{source: sourceRecord(&r.Desired.Object().Spec), previous: previous}
	}
	return s
}

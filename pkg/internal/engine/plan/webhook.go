package plan

import (
	"k8s.io/apimachinery/pkg/api/equality"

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
	p.Webhook = WebhookWorks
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
	s := &stop{stage: Hold, spec: r.bridge(r.from, r.open()...), cause: AwaitingWebhook, subject: r.from}
	if !r.Set.SkipObjects {
		if s.work = (TryWebhook{Storage: r.to}); r.Progress.Webhook == WebhookUntried {
			s.cause = TryingWebhook // Only a failed try is a hold.
		}
	}
	return s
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
	case r.Timing.Address > 0 && r.justWritten():
		fails = true
	case r.Facts.Converts == nil:
		return &stop{ask: AskConversion{}}
	case !*r.Facts.Converts:
		return nil // There is nothing to break.
	default:
		fails = r.Timing.Address > 0
	}

	s := &stop{stage: Hold, spec: r.bridge(r.from, r.open()...)}
	if fails {
		s.spec, s.cause, s.webhook = withClient(s.spec, previous.Config), AddressFails, &webhookRecord{source: previous.Source}
	} else {
		s.work, s.cause = TryWebhook{NewAddress: true}, TryingAddress
		s.webhook = &webhookRecord{source: sourceRecord(&r.Desired.Object().Spec), previous: previous}
	}
	return s
}

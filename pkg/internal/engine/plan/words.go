package plan

import (
	"fmt"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// MendWebhook is the advice for a conversion webhook that fails.
const MendWebhook = "check its pods and their log, and the CRD's spec.conversion.webhook.clientConfig"

// Message says to a person how the CRD stands. It is "" for one that is in sync.
func (v Verdict) Message() string {
	if v.Blocked() {
		return v.Findings[0].Message
	}
	message := v.words()
	if wait, waits := v.Step.(Wait); waits && wait.Settle > 0 {
		message += fmt.Sprintf(": waiting %s for requests in flight", wait.Settle)
	}
	if message != "" && v.Stage != "" && v.Stage != Contract {
		message = string(v.Stage) + ": " + message
	}
	return message
}

func (s Standing) words() string {
	switch s.Cause {
	case InSync, Finding:
	case Unjudged:
		return fmt.Sprintf("refusing to %q, since what that could lose has not been judged; this is a fault in crdfleet, so please report it", s.Subject)
	case Establishing:
		if s.Subject != "" {
			return "waiting for the server to establish it, which says " + excerpt.Text(s.Subject, 300)
		}
		return "waiting for the server to establish it"
	case Terminating, TerminatingUnwatched:
		if s.Subject != "" {
			return "terminating, and held by " + s.Subject + "; get their controller running, and the CRD is created again once it is gone"
		}
		return "terminating; it is created again once the server has deleted it"
	case Uncovering:
		return "putting back the fields that another writer has hidden"
	case CatchingUp:
		return "waiting for the API servers to take up the last write"
	case TryingAddress:
		return "trying the conversion webhook's new clientConfig"
	case AddressFails:
		return "the conversion webhook fails with the revision's clientConfig, so the one that works stays" + s.fault() + "; bring the webhook up there, or correct the source: it is tried again later, and at once if the old one fails"
	case TryingWebhook:
		return "about to try the conversion webhook"
	case TryingObjects:
		return "trying each object through the conversion webhook"
	case AwaitingWebhook:
		if s.Error != "" {
			return fmt.Sprintf("storage stays at %s, as the conversion webhook fails%s; %s", s.Subject, s.fault(), MendWebhook)
		}
		return fmt.Sprintf("storage stays at %s until the conversion webhook works", s.Subject)
	case AwaitingHelm:
		return fmt.Sprintf("the old version stays served until Helm release %s has moved off it; upgrade the release to a chart that uses the new version", s.Subject)
	case AwaitingGate:
		return "the status subresource waits for " + s.Subject
	case Copying:
		return "giving objects their new fields"
	case AwaitingCutover:
		return "objects have their old shape and the new, and the cut-over waits for " + s.Subject
	case CuttingOver:
		if s.Stage == Hold {
			return "going on to the cut-over"
		}
		return "taking the old fields out of objects"
	case Retiring:
		return "moving objects off " + s.Subject
	case StoringDefaults:
		return "storing the old default of " + s.Subject + " in the objects that show it"
	case Fencing:
		return "removing " + s.Subject
	case SwitchingBack:
		if s.Subject != "" {
			return "switching back, as a rewrite would lose " + s.Subject
		}
		return "taking back a change that will not be finished"
	case Truce:
		return s.Subject + " keeps reverting it, so repairs that no object needs are paused; stop that, or take the CRD out of the set"
	case Sealing:
		return "refusing new objects before deleting it"
	case NotEmpty:
		return "not deleted: it still has " + s.Subject + "; it goes once they have"
	case MayBeWanted:
		return "kept, since another set's newest revision is not here yet"
	}
	return ""
}

func (s Standing) fault() string {
	if s.Error == "" {
		return ""
	}
	return ": " + s.Error
}

func (r Rival) String() string {
	switch {
	case r.Kind == Deleter:
		return "something that deletes it"
	case r.Kind == OtherWriter && r.Name != "":
		return fmt.Sprintf("hub %q", excerpt.Text(r.Name, 100))
	case r.Kind == OtherWriter:
		return "another crdfleet"
	case r.Name != "":
		return fmt.Sprintf("field manager %q", r.Name)
	}
	return "an unknown writer"
}

func list(names []string) string { return strings.Join(names, ", ") }

func fields(paths []fieldpath.Path) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = string(path)
	}
	return excerpt.List(names, 3)
}

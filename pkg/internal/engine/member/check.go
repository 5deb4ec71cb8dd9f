package member

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/plan"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// check reads one CRD, decides, and tries the decision out on the server and on
// the objects. It writes nothing, and keeps nothing of the live schemas.
func (p *pass) check(ctx context.Context, t *task) {
	t.decision.Action = plan.ActionNone
	t.err = p.member.budget.Spend(ctx, t.desired.Size(), func() error {
		live, err := p.member.read(ctx, t.desired.Name())
		if err != nil {
			return err
		}
		in := plan.Input{Set: p.Set, Desired: t.desired, Live: live, Delivered: t.memory.delivered == t.desired.Digest()}
		if in.Facts, err = p.gatherFacts(ctx, t, in); err != nil {
			return err
		}
		t.decision = plan.Decide(in)
		if err := p.dryRun(ctx, t, &in); err != nil {
			return err
		}
		d := &t.decision
		if d.Drifted {
			t.culprit = culprit(live)
		}
		if p.Explain && d.Action == plan.ActionUpdate {
			t.changes = compat.Diff(live, t.desired)
		}
		if migrationBegins := d.Job.Reencode && !d.Resumed; live == nil || d.Blocked() || !d.ChangesSpec && !migrationBegins {
			return nil
		}
		findings, err := p.judgeObjects(ctx, in, d.Job)
		if d.Weigh(p.Set, plan.Pertinent(p.Set, *d, findings)...); d.Blocked() {
			t.memory.journey.facts = plan.Facts{} // They may be stale by the time that it clears.
			t.exposed = plan.Exposed(live, d.Findings)
		}
		return err
	})
}

// dryRun asks the server what it would make of the write, and decides again
// with the answer.
func (p *pass) dryRun(ctx context.Context, t *task, in *plan.Input) error {
	d := &t.decision
	if onlyStamp := d.Action == plan.ActionNone; d.Write == nil || onlyStamp && (d.Begun || p.ReadOnly) {
		return nil
	}
	stored, err := p.member.rehearse(ctx, d.Write)
	if reason := refusal(err); reason != "" {
		d.Weigh(p.Set, plan.Blocker(t.desired, v1alpha1.RuleRejected, reason))
		return nil
	}
	if p.ReadOnly && apierrors.IsForbidden(err) {
		t.unrehearsed = true // Looking needs no right to write.
		return nil
	}
	if err != nil {
		return fmt.Errorf("dry run: %w", err)
	}

	manifest.Normalize(stored)
	if in.Live != nil {
		stored.ManagedFields = in.Live.ManagedFields // They count towards its size.
	}
	in.DryRun = &plan.DryRun{Stored: stored}
	if dropped := &in.DryRun.Unsupported; d.ChangesSpec {
		if dropped.Fields = plan.Dropped(&d.Write.Spec, &stored.Spec); dropped.Fields != "" {
			if dropped.ServerVersion, err = p.member.version(ctx); err != nil {
				return err
			}
		}
	}
	*d = plan.Decide(*in)
	if d.Write != nil && d.ChangesSpec && !plan.Fits(t.desired, stored) {
		if reason := plan.TooLarge(stored); reason != "" {
			d.Weigh(p.Set, plan.Blocker(t.desired, v1alpha1.RuleRejected, reason))
		}
	}
	return nil
}

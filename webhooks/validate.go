package webhooks

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/rollout"
)

// validateHook is the only hook that denies or warns about an update. The API server skips it for an update
// that the stamp hook has found clean, unless it fails closed: then only its own answer may let an update in.
func validateHook(kind *guard.Kind) hook {
	h := hook{
		api: oneVersion(kind.GVK, kind.Resource, kind.Role), operations: onUpdate, mayFailClosed: true,
		matches: func(r Registration) []match.Condition {
			due := match.Condition{Name: "starts-rollout", Expression: kind.MatchRollout}
			if !r.FailClosed {
				// The API server evaluates every condition. In one, a clean update is spared the comparison of the specs.
				due = match.Condition{Name: "starts-rollout-and-not-passed", Expression: "!(" + rollout.HasPassedCEL + ") && (" + kind.MatchRollout + ")"}
			}
			return append(kind.MatchObjects(r.Own), due)
		},
		handle: func(ctx context.Context, r request) (admission.Response, error) { return validate(ctx, r, kind) },
	}
	if kind.JudgesCreation {
		h.operations = onCreateOrUpdate
	}
	return h
}

// creationHook warns about a new object of a kind whose creations are never denied. So it always fails open.
func creationHook(kind *guard.Kind) hook {
	return hook{
		api: oneVersion(kind.GVK, kind.Resource, kind.Role), prefix: "new", operations: onCreate,
		handle: func(ctx context.Context, r request) (admission.Response, error) { return validate(ctx, r, kind) },
	}
}

func validate(ctx context.Context, r request, kind *guard.Kind) (admission.Response, error) {
	old, updated, err := decode(r, kind.New)
	if err != nil {
		return admission.Response{}, err
	}
	review := kind.Review(r.env, old, updated)
	judge := review.Admit
	if r.isDryRun() {
		judge = review.Judge
	}
	verdict, err := isolate(ctx, judge)
	if err != nil {
		if hasNewBlindStamp(old, updated) && r.reportStamp(ctx, updated, blindStamp) {
			err = fmt.Errorf("%w. %s", err, blindStampWarning)
		}
		return admission.Response{}, err
	}
	// The stamp hook has counted an update that passed. Such an update gets here only if the leader, which registers the
	// webhooks, fails closed or is of an older release.
	if old == nil || !rollout.HasPassed(old, updated) || len(verdict.Findings) > 0 {
		r.report(ctx, updated, verdict)
		r.keep(kind, updated, verdict, admittedUpdate(old, updated, verdict))
	}

	response, warnings := admission.Allowed(""), verdict.Lines(gate.Warn)
	if !verdict.Allowed() {
		response = admission.Denied(verdict.Denial())
	} else if flaw := flawOfStamp(ctx, review, old, updated); flaw != "" && r.reportStamp(ctx, updated, flaw) {
		warnings = withBlindStampWarning(warnings)
	}
	response.AuditAnnotations = auditAnnotations(verdict)
	return response.WithWarnings(warnings...), nil
}

package managedresource

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
)

// checkEach checks the items side by side. It returns their results in order, and one finding on all those that could
// not be checked in full, which name describes.
func checkEach[T, R any](ctx context.Context, u *update, items []T, name func(T) string, check func(T) ([]R, error)) (results []R, gap []gate.Finding) {
	found, errs := make([][]R, len(items)), make([]error, len(items))
	parallel.Each(items, func(i int, item T) { found[i], errs[i] = check(item) })

	var (
		unchecked []string
		cause     error
	)
	for i, err := range errs {
		if plan.IsUnexpected(err) {
			unchecked, cause = append(unchecked, name(items[i])), err
		}
	}
	if cause != nil && !stoppedDryRuns(ctx, u, cause) {
		gap = []gate.Finding{gate.NotChecked(text.List(slices.Compact(unchecked)), cause)}
	}
	return slices.Concat(found...), gap
}

// stoppedDryRuns reports whether object-invalid warns of the same failure. A target that does not answer deserves one
// warning, and not one from each rule. A missing right is another matter, since each rule needs its own.
func stoppedDryRuns(ctx context.Context, u *update, cause error) bool {
	return !apierrors.IsForbidden(cause) && u.Gate().ModeOf(v1alpha1.RuleObjectInvalid) == u.Policy.Mode &&
		slices.ContainsFunc(u.DryRuns(ctx), func(d plan.DryRun) bool { return plan.IsUnexpected(d.Err) && text.Cause(d.Err) == text.Cause(cause) })
}

// readForProofs makes the reads of the later rules that can deny. A long read that can only warn comes after it, so that
// it cannot take their time.
func readForProofs(ctx context.Context, u *update) {
	if u.MovesTarget() {
		deletedNamesakes(ctx, u)
	}
	u.DryRuns(ctx)
}

// inTime makes a check give up once the time has run out. One that compares all with all must, or a large payload would
// keep the review from answering with what the other rules have proven.
func inTime[T, R any](ctx context.Context, check func(T) ([]R, error)) func(T) ([]R, error) {
	return func(item T) ([]R, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return check(item)
	}
}

package webhooks

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/status"
)

// editsRecords is true for a request that changes what only the stamp hook may write on the kind.
func editsRecords(kind *guard.Kind) string {
	if kind.Revise == nil {
		return match.StampEdited
	}
	return match.Any(match.StampEdited, match.AnyDiffers(match.Annotation(v1alpha1.AnnotationHistory)))
}

// recordsOf returns the stamp and the history that an update leaves. Either is nil if it stays as it is stored. With an
// error, the history lacks what only the payloads could tell.
func recordsOf(ctx context.Context, review *guard.Review, willJudge bool) (*v1alpha1.Rollout, *history.Record, error) {
	type records struct {
		stamp   *v1alpha1.Rollout
		history *history.Record
	}
	made, err := isolate(ctx, func(ctx context.Context) records {
		if willJudge {
			review.ReadAhead(ctx)
		}
		stamp := review.Stamp(ctx)
		return records{stamp, review.History(ctx, stamp)}
	})
	if err != nil {
		return nil, review.BlindHistory(ctx), err
	}
	return made.stamp, made.history, nil
}

// withHistory adds the history to the wanted annotations, in place of whatever the request has: the revised one, which
// may be nil, or else the stored one. If neither has room it goes, since verdicts depend more on the stamp.
func (r request) withHistory(wanted map[string]string, kind *guard.Kind, old, updated client.Object, revised *history.Record) map[string]string {
	if kind.Revise == nil {
		return wanted
	}
	choices := []string{old.GetAnnotations()[v1alpha1.AnnotationHistory], ""}
	if revised != nil {
		var signer *rollout.Signer
		if !r.isDryRun() {
			signer = r.env.Signer
		}
		choices = append([]string{revised.Encode(func(text []byte) string { return signer.Sign(old, text) })}, choices...)
	}
	for _, choice := range choices {
		if all := labels.Merge(wanted, labels.Set{v1alpha1.AnnotationHistory: choice}); status.AnnotationsFit(updated.GetAnnotations(), all) {
			return all
		}
	}
	return wanted
}

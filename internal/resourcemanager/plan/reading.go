package plan

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/validation"
)

// readInstead stands in for a dry run that got no answer, and the stored manifest for a live object that is unread.
func (p *Plan) readInstead(ctx context.Context, d *DryRun) {
	if ctx.Err() != nil {
		if errors.Is(d.Err, ErrNoDryRun) {
			d.Err = ctx.Err() // That one gets a warning.
		}
		return
	}
	assumed := DryRun{Sent: d.Sent, Live: d.Live}
	if d.Unread() {
		if stored := p.Before.Find(d.Ref()); stored != nil && !p.MovesTarget() {
			assumed.Live = stored.Unstructured
		}
		assumed.Sent, _ = p.Apply(d.Object, assumed.Live).Request()
	}
	if assumed.Sent == nil {
		return
	}
	if d.Refusals = refusalsByReading(ctx, assumed.Sent, assumed.Live); len(d.Refusals) > 0 && assumed.Live != nil && assumed.IsRecreated() {
		d.Refusals = refusalsByReading(ctx, assumed.Sent, nil)
	}
}

// wasRefusedAlready reports whether reading finds that the stored payload fails on all the same fields.
func (p *Plan) wasRefusedAlready(ctx context.Context, d *DryRun) bool {
	stored := p.Before.Find(d.Ref())
	if stored == nil || !resourcemanager.Reconciles(stored) || p.MovesTarget() {
		return false
	}
	before := p.StoredRequest(stored, d.Live)
	if before == nil {
		return false
	}
	earlier := DryRun{Refusals: refusalsByReading(ctx, before, d.Live)}
	return !slices.ContainsFunc(d.Refusals, func(r Refusal) bool { return !earlier.refuses(r.Field) })
}

func refusalsByReading(ctx context.Context, sent, live *unstructured.Unstructured) (refusals []Refusal) {
	const most = 100
	defer resourcemanager.TakeTurn(sent)()
	errs := validation.Errors(ctx, sent, live)
	for _, err := range errs[:min(len(errs), most)] {
		if validation.HasFixedText(err) {
			refusals = append(refusals, Refusal{Field: err.Field, Reason: "is invalid (" + err.Detail + ")"})
			continue
		}
		cause := metav1.StatusCause{Type: metav1.CauseType(err.Type), Message: err.ErrorBody(), Field: err.Field}
		refusals = append(refusals, refusalFor(sent.GroupVersionKind().GroupKind(), cause, detailOf(cause)))
	}
	return refusals
}

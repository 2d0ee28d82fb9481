package managedresource

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// revise implements guard.Kind.Revise. It reads nothing that the stamp has not read.
func revise(ctx context.Context, env *guard.Env, stored, submitted client.Object, read guard.Update, stamp *v1alpha1.Rollout) *history.Record {
	const longestUser = 128
	old, mr := fromObject(stored), fromObject(submitted)
	if !isJudged(env, mr) || !startsRollout(old, mr) {
		return nil
	}
	next := history.Revision{Generation: old.Generation + 1, At: metav1.NewTime(env.Now), By: text.Truncate(env.User, longestUser), Gap: history.Blind}
	u, _ := read.(*update)
	if u == nil {
		record := history.Of(old, "")
		next.Payload = history.PayloadOf(mr, "")
		record.Add(next, history.Reported(old))
		return record
	}
	if next.Payload = u.NewPayload(); u.Complete() {
		next.Gap, next.Changes = "", changesOf(u)
	}
	record := u.Record().Clone()
	record.Add(next, outcomeOf(ctx, u, stamp))
	return record
}

// outcomeOf says how the stored payload has done. It goes by the live workloads if the stamp has, and else by the status.
func outcomeOf(ctx context.Context, u *update, stamp *v1alpha1.Rollout) health.State {
	if stamp == nil || rollout.IsBlind(*stamp) || stamp.Before == string(health.Unknown) {
		return history.Reported(u.Old)
	}
	if hasOtherFault(ctx, u) {
		return health.Unhealthy
	}
	if stamp.Before != string(health.Healthy) && !onlyLacksReplicas(ctx, u) {
		return health.State(stamp.Before)
	}
	// A payload that runs no pod, as in a hibernation, has proved nothing, and a return to it would stop them all.
	isRunning := func(w workloadHealth) bool { return w.State != health.Suspended }
	if workloads := u.Workloads(ctx); len(workloads) > 0 && !slices.ContainsFunc(workloads, isRunning) {
		return health.Suspended
	}
	return health.Healthy
}

// hasOtherFault reports whether the stored ManagedResource is Unhealthy for what stateBefore leaves out. It reads nothing
// beyond the workloads.
func hasOtherFault(ctx context.Context, u *update) bool {
	var workloadKinds []string
	for _, w := range u.Workloads(ctx) {
		workloadKinds = append(workloadKinds, w.GetKind())
	}
	// Until it is applied, the conditions are those of an earlier payload.
	return len(u.Before.Defects) > 0 || resourcemanager.IsApplied(u.Old) && (history.IsDefective(u.Old) || otherObjectIsUnhealthy(u.Old, workloadKinds))
}

// onlyLacksReplicas reports whether the stored payload has rolled out, and all is well but for replicas that are starting,
// as after an eviction. With a pod that crashes, a workload has another reason.
func onlyLacksReplicas(ctx context.Context, u *update) bool {
	progressing := health.FindCondition(u.Old.Status.Conditions, resourcesv1alpha1.ResourcesProgressing)
	return resourcemanager.IsApplied(u.Old) && progressing.Status == gardencorev1beta1.ConditionFalse &&
		!slices.ContainsFunc(u.CheckResults(ctx), func(result health.Result) bool { return provenState(result) != health.Healthy }) &&
		!slices.ContainsFunc(u.Workloads(ctx), func(w workloadHealth) bool {
			return w.State != health.Healthy && w.State != health.Suspended && w.Reason != "WaitingForReplicas"
		})
}

// Record returns the history of the stored ManagedResource.
func (u *update) Record() *history.Record {
	return u.record.Get(func() *history.Record { return history.Of(u.Old, digestOf(u.Before)) })
}

// NewPayload returns the new payload as the history would have it.
func (u *update) NewPayload() history.Payload {
	return u.newPayload.Get(func() history.Payload { return history.PayloadOf(u.New, digestOf(u.After)) })
}

func digestOf(payload *plan.Payload) string {
	if !payload.Complete() {
		return ""
	}
	var digest history.Digest
	for _, secret := range payload.Secrets {
		digest.Add(secret)
	}
	return digest.String()
}

// restoresHealth reports whether a ManagedResource that is not healthy returns to a payload with which it was. One that
// a rollback has taken back does not count, or its writer's next try would pass as a rollback too.
func restoresHealth(ctx context.Context, u *update) bool {
	return !u.Creates && u.Record().Fallback(u.NewPayload()) != nil && (stateBefore(ctx, u) != health.Healthy || hasOtherFault(ctx, u))
}

func changesOf(u *update) (changes history.Changes) {
	listed := u.Changes[:min(len(u.Changes), history.MostObjects)]
	for _, change := range listed {
		switch name := shortKey(change.Ref()); {
		case change.Old == nil:
			changes.Added = append(changes.Added, name)
		case change.New == nil:
			changes.Removed = append(changes.Removed, name)
		default:
			changes.Changed = append(changes.Changed, name)
		}
	}
	brought, replaced := u.Images().brought, u.Images().replaced
	for _, image := range brought[:min(len(brought), history.MostImages)] {
		changes.Images = append(changes.Images, history.NewImage(releases.WorkloadOf(image.Release), predecessor(image.Release, brought, replaced), image.Image))
	}
	changes.MoreObjects, changes.MoreImages = len(u.Changes)-len(listed), len(brought)-len(changes.Images)
	return changes
}

// predecessor returns the image that a new one replaces in its workload: that of the same repository, or else the only
// one that goes if only one comes.
func predecessor(image v1alpha1.Release, brought []guard.Release, replaced []v1alpha1.Release) string {
	var gone []string
	for _, old := range replaced {
		if old.To != image.To {
			continue
		}
		if history.Repository(old.Image) == history.Repository(image.Image) {
			return old.Image
		}
		gone = append(gone, old.Image)
	}
	if len(gone) != 1 || slices.ContainsFunc(brought, func(other guard.Release) bool { return other.To == image.To && other.Image != image.Image }) {
		return ""
	}
	return gone[0]
}

func shortKey(ref managedresources.Ref) string {
	ref.Namespace = ""
	return key(ref)
}

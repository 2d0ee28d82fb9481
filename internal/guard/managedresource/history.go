package managedresource

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// History implements guard.ReleaseUpdate.
func (u *update) History() rollout.History { return historyOf(u.Old, u.Now) }

// historyOf notices by the generation that a rollout has passed while healthgate was off, away or not yet installed.
func historyOf(mr *resourcesv1alpha1.ManagedResource, now time.Time) rollout.History {
	history, stamped := rollout.HistoryOf(mr), int64(1)
	if rollout.BelongsTo(history.Last, mr) {
		stamped = history.Last.Generation + 1
	}
	if mr.Generation > stamped {
		// The resource manager takes ResourcesApplied through Progressing for each new payload, which dates the last one.
		history.Unseen = health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied).LastTransitionTime.Time
		if !resourcemanager.IsApplied(mr) || history.Unseen.IsZero() {
			history.Unseen = now
		}
	}
	return history
}

// mayHaveRolledLately is false if the live workload shows that it has no recent template to return to, whatever the
// stamp has missed: it has kept its template for a day, or has come with the ManagedResource and never changed.
func mayHaveRolledLately(ctx context.Context, u *update, ref managedresources.Ref) bool {
	const firstApply = 10 * time.Second
	live, _ := u.Live(ctx, ref) // One that cannot be read is nil, and shows nothing.
	if live == nil {
		return true
	}
	since := workload.TemplateSince(live)
	original := live.GetGeneration() == 1 && since.Before(u.Old.CreationTimestamp.Add(firstApply))
	return since.IsZero() || !original && u.Now.Sub(since) <= rollout.Remembered
}

// templateDigest stands for the pods that a workload has as part of that ManagedResource.
func templateDigest(mr *resourcesv1alpha1.ManagedResource, obj *managedresources.Object) string {
	template, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "template")
	encoded, _ := json.Marshal(template) // It has been decoded from JSON.
	return rollout.Digest(key(obj.Ref()), fmt.Appendf(encoded, "%q", mr.Spec.InjectLabels))
}

// leftTemplates returns the digests of the stored workloads that the update changes or removes.
func leftTemplates(u *update) (digests []string) {
	for _, obj := range u.Before.Objects {
		if next := u.After.Find(obj.Ref()); plan.FollowsTemplate(obj) && (u.Relabels() || next == nil || !obj.Equal(next)) {
			digests = append(digests, templateDigest(u.Old, obj))
		}
	}
	return digests
}

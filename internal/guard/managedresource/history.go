package managedresource

import (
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

// applyTime is how long the resource manager takes to apply a payload, as a rule.
const applyTime = 10 * time.Second

// History implements guard.ReleaseUpdate.
func (u *update) History() rollout.History { return historyOf(u.Old, u.Before.Mutable, u.Now) }

// historyOf notices a rollout that has passed while healthgate was off, away or not yet installed, and one that came by
// an edit of a mutable Secret.
func historyOf(mr *resourcesv1alpha1.ManagedResource, mutable bool, now time.Time) rollout.History {
	history, stamped, stampedAt := rollout.HistoryOf(mr), int64(1), mr.CreationTimestamp.Time
	if rollout.BelongsTo(history.Last, mr) {
		stamped, stampedAt = history.Last.Generation+1, history.Last.At.Time
	}
	// The resource manager takes ResourcesApplied through Progressing for each new payload, which dates the last one.
	applied := health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied).LastTransitionTime.Time
	switch {
	case mr.Generation > stamped && (!resourcemanager.IsApplied(mr) || applied.IsZero()):
		history.Unseen = now
	case mr.Generation > stamped, mutable && !stampedAt.IsZero() && applied.Sub(stampedAt) > applyTime:
		history.Unseen = applied
	}
	return history
}

// mayHaveRolledLately is false if a live workload shows that it has no recent template to return to, whatever the stamp
// has missed: it has kept its template for a day, or has come with the ManagedResource and never changed.
func mayHaveRolledLately(mr *resourcesv1alpha1.ManagedResource, live *unstructured.Unstructured, now time.Time) bool {
	if live == nil {
		return true
	}
	since := workload.TemplateSince(live)
	original := live.GetGeneration() == 1 && since.Before(mr.CreationTimestamp.Add(applyTime))
	return since.IsZero() || !original && now.Sub(since) <= rollout.Remembered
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

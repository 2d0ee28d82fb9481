package gate

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// unhealthy-rollout: the update restarts a healthy workload and leaves an unhealthy one of the same ManagedResource
// untouched. That risks what still works, for a change that cannot be the cure.
func (u *payloadUpdate) unhealthyRollout(ctx context.Context) []Finding {
	switch {
	case !u.after.complete(), u.movesTarget():
		return nil
	case health.ApplyIsFailing(u.old):
		return nil // Any new payload may be the repair.
	case u.before.err != nil:
		return []Finding{notChecked("the stored payload", u.before.err)}
	case len(u.before.missing) > 0:
		return []Finding{notChecked("the stored payload", fmt.Errorf("Secret %q does not exist", shorten(u.before.missing[0])))}
	}
	restarted := u.restartedWorkloads(ctx)
	if len(restarted) == 0 {
		return nil
	}

	unhealthy, unread := u.illWorkloads(ctx)
	if len(unhealthy)+len(unread) == 0 || u.isRepair(ctx, unhealthy) {
		return nil
	}
	if len(unread) > 0 {
		// What could not be read may be what the update repairs.
		if err := unread[0].err; worthSaying(err) || !u.reportedIllSince().IsZero() {
			return []Finding{notChecked("the health of "+u.name(unread[0].Ref()), err)}
		}
		return nil
	}

	var findings []Finding
	restarts := u.names(restarted)
	for _, w := range unhealthy {
		if u.pastGrace(w.Since) {
			findings = append(findings, Finding{
				Object: key(w.Ref()),
				Message: fmt.Sprintf("this update restarts %s while %s has been unhealthy for %s (%s). Fix %q first.",
					restarts, u.name(w.Ref()), u.age(w.Since), w.Message, shorten(w.GetName())),
			})
		}
	}
	return findings
}

// isRepair reports whether the update may be the cure for one of the unhealthy workloads.
func (u *payloadUpdate) isRepair(ctx context.Context, unhealthy []workload) bool {
	last := lastRollout(u.old, u.illSince(ctx))
	ill := map[string]bool{}
	for _, w := range unhealthy {
		ill[key(w.Ref())] = true
	}
	return slices.ContainsFunc(u.touchedWorkloads(), func(touched string) bool { return ill[touched] || wasRolled(last, touched) })
}

// rollingKinds replace their pods when their template changes.
var rollingKinds = []schema.GroupKind{kinds.DaemonSet, kinds.Deployment, kinds.StatefulSet}

// restartedWorkloads returns the workloads that the update restarts and that are healthy, or could not be read.
func (u *payloadUpdate) restartedWorkloads(ctx context.Context) []managedresources.Ref {
	candidates := slices.DeleteFunc(slices.Clone(u.changes), func(c managedresources.Change) bool {
		return c.Old == nil || c.New == nil || !judged(c.New) || !slices.Contains(rollingKinds, c.Ref().GroupKind())
	})
	refs := make([]managedresources.Ref, len(candidates))
	each(candidates, func(i int, change managedresources.Change) {
		live, err := u.live(ctx, change.Old.Ref())
		if err != nil {
			live = change.Old.Unstructured
		} else if live == nil || health.Of(live, u.Now).State != health.Healthy {
			return
		}
		if u.restartsPods(change, live) {
			refs[i] = change.Ref()
		}
	})
	return slices.DeleteFunc(refs, func(ref managedresources.Ref) bool { return ref.Name == "" })
}

// restartsPods reports whether the pod template changes in a workload that acts on it.
func (u *payloadUpdate) restartsPods(change managedresources.Change, live *unstructured.Unstructured) bool {
	sent, typeErr := u.apply(change.New, live).Request()
	if typeErr != nil {
		return false
	}
	paused, _, _ := unstructured.NestedBool(sent.Object, "spec", "paused")
	strategy, _, _ := unstructured.NestedString(sent.Object, "spec", "updateStrategy", "type")
	replicas, scaled, _ := unstructured.NestedInt64(sent.Object, "spec", "replicas")
	if paused || strategy == "OnDelete" || scaled && replicas == 0 {
		return false
	}
	return changesField(u.storedRequest(change.Old, live), sent, live, "spec", "template")
}

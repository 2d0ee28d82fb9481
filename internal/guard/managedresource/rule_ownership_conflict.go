package managedresource

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// The resource manager deletes and overwrites by name, and never looks at whose object it is.
var ownershipConflict = rule{
	ID: "ownership-conflict", Default: gate.Deny, Class: gate.Payload,
	Description: "A change of class would delete someone else's object in the new target. Dropping or overwriting an object that [another ManagedResource owns](#ownership) warns",
	Check:       checkOwnershipConflict,
}

const modeIgnore = resourcesv1alpha1.Mode + "=" + resourcesv1alpha1.ModeIgnore

// The reads that can only warn come after the dry runs, so that they cannot take the time for a proof.
func checkOwnershipConflict(ctx context.Context, u *update) []gate.Finding {
	if u.MovesTarget() {
		return slices.Concat(deletedNamesakes(ctx, u), overwrittenFromOthers(ctx, u))
	}
	return slices.Concat(overwrittenFromOthers(ctx, u), deletedFromOthers(ctx, u))
}

func deletedNamesakes(ctx context.Context, u *update) []gate.Finding {
	// A hibernated or unknown target gets a warning too, since the deletion only waits for its resource manager.
	always := func(err error) bool { return err != nil }
	return judgeDeletions(ctx, u, u.Inherited(), always, func(obj plan.Owned, live *unstructured.Unstructured) *gate.Finding {
		whose := "which this ManagedResource has not made"
		origin, hasOrigin := resourcemanager.OriginOf(live)
		if origin == client.ObjectKeyFromObject(u.New) {
			return nil
		} else if hasOrigin {
			whose = "which belongs to " + describeOwner(u, origin)
		}
		finding := &gate.Finding{
			Object: key(obj.Ref), Field: "spec.class",
			Message: fmt.Sprintf("with this change of class, the new resource manager would delete %s in its own cluster, %s, because status.resources has that name. Create a new ManagedResource instead, or keep the object in the payload with the annotation %s.",
				describe(u.New, obj.Ref), whose, modeIgnore),
		}
		if !u.After.Complete() {
			finding.Downgrade("part of the payload is missing")
		}
		// The resource manager sets no origin on an object that it only creates, and two classes may share a cluster.
		if !hasOrigin && resourcemanager.Ignores(obj.Known) && resourcemanager.Ignores(live) {
			finding.Downgrade("it may be the very object that this ManagedResource has created")
		}
		return finding
	})
}

func deletedFromOthers(ctx context.Context, u *update) []gate.Finding {
	// A missing right would warn of every object of that kind that is ever dropped, so it is only counted.
	worthAWarning := func(err error) bool { return plan.IsUnexpected(err) && !apierrors.IsForbidden(err) }
	return judgeDeletions(ctx, u, u.Dropped(), worthAWarning, func(obj plan.Owned, live *unstructured.Unstructured) *gate.Finding {
		origin, ok := otherOrigin(u, live)
		if !ok {
			return nil
		}
		// An owner that is not found has written the object since this ManagedResource last did, maybe from another cluster.
		if owner, _ := readOwner(ctx, u, origin); owner != nil && owner.DeletionTimestamp != nil {
			return nil
		}
		return &gate.Finding{
			Object: key(obj.Ref), Unproven: true,
			Message: fmt.Sprintf("this update deletes %s, which belongs to %s. To let go of it, keep it in the payload with the annotation %s.",
				describe(u.New, obj.Ref), describeOwner(u, origin), modeIgnore),
		}
	})
}

// judgeDeletions reads the objects side by side, and passes on those that the resource manager would really delete.
func judgeDeletions(ctx context.Context, u *update, objects []plan.Owned, warnsOf func(error) bool, judge func(plan.Owned, *unstructured.Unstructured) *gate.Finding) []gate.Finding {
	judged, errs := make([]*gate.Finding, len(objects)), make([]error, len(objects))
	parallel.Each(objects, func(i int, obj plan.Owned) {
		var live *unstructured.Unstructured
		if live, errs[i] = u.Live(ctx, obj.Ref); live != nil && live.GetDeletionTimestamp() == nil && !resourcemanager.Keeps(live) {
			judged[i] = judge(obj, live)
		}
	})
	var (
		findings []gate.Finding
		unread   []managedresources.Ref
		cause    error
	)
	for i, obj := range objects {
		if judged[i] != nil {
			findings = append(findings, *judged[i])
		} else if warnsOf(errs[i]) {
			unread, cause = append(unread, obj.Ref), cmp.Or(cause, errs[i])
		}
	}
	if len(unread) > 0 {
		findings = append(findings, gate.NotChecked("who owns "+describeAll(u.New, unread), cause))
	}
	return findings
}

func overwrittenFromOthers(ctx context.Context, u *update) (findings []gate.Finding) {
	runs := slices.DeleteFunc(slices.Clone(u.DryRuns(ctx)), func(d plan.DryRun) bool { return !startsTugOfWar(u, d) })
	claimed := make([]bool, len(runs))
	parallel.Each(runs, func(i int, d plan.DryRun) {
		origin, _ := resourcemanager.OriginOf(d.Live)
		owner, err := readOwner(ctx, u, origin)
		claimed[i] = err != nil || owner != nil && stillApplies(owner, d.Ref())
	})
	for i, d := range runs {
		if origin, _ := resourcemanager.OriginOf(d.Live); claimed[i] {
			findings = append(findings, gate.Finding{
				Object: key(d.Ref()), Unproven: true,
				Message: fmt.Sprintf("this update overwrites %s, which belongs to %s, so each would keep undoing the other. To take it over, first annotate it there with %s.",
					describe(u.New, d.Ref()), describeOwner(u, origin), modeIgnore),
			})
		}
	}
	return findings
}

// startsTugOfWar reports whether the update newly wants other content than another ManagedResource has applied.
// Gardener shares objects on purpose: with equal content, and among the copies of a component in several namespaces,
// which a rollout reaches one after the other.
func startsTugOfWar(u *update, d plan.DryRun) bool {
	if d.Live == nil || d.Sent == nil {
		return false
	}
	if origin, ok := otherOrigin(u, d.Live); !ok || origin.Name == u.New.Name || !plan.Overwrites(d.Sent, d.Live) {
		return false
	}
	stored := u.Before.Find(d.Ref())
	if stored == nil || !resourcemanager.Reconciles(stored) || u.MovesTarget() {
		return true
	}
	before := u.StoredRequest(stored, d.Live)
	return before == nil || !plan.Overwrites(before, d.Live)
}

// stillApplies reports whether an object's origin is up to date: one that was kept names its last owner for ever. An
// owner with a new spec that is still to be applied gets the benefit of the doubt, since a hand-over updates both at once.
func stillApplies(owner *resourcesv1alpha1.ManagedResource, ref managedresources.Ref) bool {
	if owner.DeletionTimestamp != nil || owner.Status.ObservedGeneration != owner.Generation && !health.ApplyIsFailing(owner) {
		return false
	}
	return slices.ContainsFunc(plan.Listed(owner), func(obj plan.Owned) bool {
		return obj.Ref.GroupKind() == ref.GroupKind() && obj.Ref.Namespace == ref.Namespace && obj.Ref.Name == ref.Name && resourcemanager.Reconciles(obj.Known)
	})
}

// readOwner returns nil if this cluster has no such owner. Only one namespace applies to a shoot, whose users can write
// any origin, so that must not lead to another tenant's ManagedResource.
func readOwner(ctx context.Context, u *update, name types.NamespacedName) (*resourcesv1alpha1.ManagedResource, error) {
	if target, _ := resourcemanager.TargetOf(u.New); target != health.TargetSeed && name.Namespace != u.New.Namespace {
		return nil, nil
	}
	return u.owners.Get(name, func() (*resourcesv1alpha1.ManagedResource, error) {
		return u.Cluster.ManagedResource(ctx, name.Namespace, name.Name)
	})
}

func otherOrigin(u *update, live *unstructured.Unstructured) (types.NamespacedName, bool) {
	origin, ok := resourcemanager.OriginOf(live)
	return origin, ok && origin != client.ObjectKeyFromObject(u.New)
}

// describeOwner names nothing of another namespace, since a finding can reach a Shoot's owner.
func describeOwner(u *update, owner types.NamespacedName) string {
	if owner.Namespace != u.New.Namespace {
		return "a ManagedResource of another namespace (see its annotation " + resourcesv1alpha1.OriginAnnotation + ")"
	}
	return fmt.Sprintf("ManagedResource %q", owner.Name)
}

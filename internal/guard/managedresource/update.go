package managedresource

import (
	"context"
	"sync"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// update is what a rule sees of a creation or update of a ManagedResource, and must not change. Its methods read each
// thing at most once, so all rules see the same state.
type update struct {
	*guard.Env
	*plan.Plan
	// Creates is set if there is no stored ManagedResource.
	Creates bool

	desired      parallel.Lazy[*desired.Update]
	workloads    parallel.Lazy[[]workloadHealth]
	restarted    parallel.Lazy[[]managedresources.Ref]
	checkResults parallel.Lazy[[]health.Result]
	owners       parallel.Memo[client.ObjectKey, *resourcesv1alpha1.ManagedResource]
	record       parallel.Lazy[*history.Record]
	newPayload   parallel.Lazy[history.Payload]
	images       parallel.Lazy[images]
	// configurations may read the Shoot, and restores the workloads, within the time of the review that has made the update.
	configurations func() configurations
	restores       func() bool
}

func read(ctx context.Context, env *guard.Env, stored, submitted client.Object) guard.Update {
	old, mr := fromObject(stored), fromObject(submitted)
	if !isJudged(env, mr) || !startsRollout(old, mr) && !editsInPlace(env, old, mr) {
		return nil
	}
	u := &update{Env: env, Plan: newPlan(ctx, env, old, mr), Creates: old == nil}
	u.configurations = sync.OnceValue(func() configurations { return changedConfigurations(ctx, u) })
	u.restores = sync.OnceValue(func() bool { return restoresHealth(ctx, u) })
	return u
}

func isJudged(env *guard.Env, mr *resourcesv1alpha1.ManagedResource) bool {
	return mr.DeletionTimestamp == nil && !resourcemanager.Ignores(mr) && env.Own != client.ObjectKeyFromObject(mr)
}

// startsRollout reports whether the resource manager would apply anything anew. old is nil for a creation.
func startsRollout(old, mr *resourcesv1alpha1.ManagedResource) bool {
	applied := func(spec resourcesv1alpha1.ManagedResourceSpec) resourcesv1alpha1.ManagedResourceSpec {
		spec.KeepObjects, spec.DeletePersistentVolumeClaims = nil, nil
		return spec
	}
	return old == nil || old.DeletionTimestamp == nil && !equality.Semantic.DeepEqual(applied(old.Spec), applied(mr.Spec))
}

// Desired returns the target as the resource manager leaves it, before the update and after.
func (u *update) Desired() *desired.Update {
	return u.desired.Get(func() *desired.Update { return desired.Of(u.Plan) })
}

// Judge implements guard.Update.
func (u *update) Judge(ctx context.Context) gate.Verdict {
	applicable := rules
	if editsInPlace(u.Env, u.Old, u.New) {
		applicable = forEditInPlace(rules)
	}
	return withOwnersWayOut(ctx, u.Env, u.New, gate.Judge(ctx, u.Gate(), subject(u.New, !u.Creates), applicable, u))
}

// HasFinding implements guard.Update.
func (u *update) HasFinding(ctx context.Context) bool {
	return gate.HasFinding(ctx, u.Gate(), rules, u)
}

func subject(mr *resourcesv1alpha1.ManagedResource, exists bool) gate.Subject {
	return gate.Subject{Object: mr, Resource: "mr", Exists: exists}
}

package managedresource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// inspection is what is known of a stored ManagedResource's payload.
type inspection struct {
	// workloads are the objects whose health counts.
	workloads []ownedWorkload
	// customResources are those whose health only shows.
	customResources []ownedWorkload
	// defects are what no retry cures. They hold no value from the payload.
	defects []string
	// unread says why it is not known whether the payload has a defect, if so.
	unread string
	// fromSecrets is set if the status did not suffice, and the payload was asked for.
	fromSecrets bool
}

type ownedWorkload struct {
	managedresources.Ref
	// pending is set if the resource manager has not applied it yet.
	pending bool
}

// inspect looks at a ManagedResource whatever the modes say. It reads no Secret if the payload is applied and was
// found valid, since the status then lists its objects.
func inspect(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource) (found inspection) {
	applied, payload := resourcemanager.IsApplied(mr), &plan.Payload{Payload: &managedresources.Payload{}}
	if found.fromSecrets = !applied || len(mr.Status.Resources) == 0 || wasInDoubt(mr); found.fromSecrets {
		lease := load.LeaseOf(ctx)
		if lease == nil {
			lease = load.Memory.Lease(load.Background, mr.Namespace)
			defer lease.Close()
		}
		// The built-in kinds are all that it needs of a target, and so the answer does not depend on reaching one.
		payload = newReader(env, mr.Namespace, plan.Unreachable(plan.ErrUnknownTarget), lease).Outline(ctx, mr)
		found.defects, found.unread = defectsOf(mr, payload)
		lacking, doubt := missingKeys(ctx, env, mr, payload)
		found.defects, found.unread = append(found.defects, lacking...), cmp.Or(found.unread, doubt)
	}
	underWay := !applied && !health.ApplyIsFailing(mr)
	for _, obj := range plan.OwnedBy(mr, payload.Payload) {
		leaving := underWay && payload.Complete() && len(found.defects) == 0 && payload.Find(obj.Ref) == nil
		switch owned := (ownedWorkload{obj.Ref, underWay && !obj.Applied}); {
		case leaving:
		case workload.Counts(env.Policy, obj.Known):
			found.workloads = append(found.workloads, owned)
		case workload.OnlyShows(env.Policy, obj.Known):
			found.customResources = append(found.customResources, owned)
		}
	}
	found.workloads, found.customResources = sortedOnce(found.workloads), sortedOnce(found.customResources)
	return found
}

func sortedOnce(objects []ownedWorkload) []ownedWorkload {
	slices.SortStableFunc(objects, func(a, b ownedWorkload) int { return strings.Compare(key(a.Ref), key(b.Ref)) })
	return slices.Compact(objects)
}

func defectsOf(mr *resourcesv1alpha1.ManagedResource, payload *plan.Payload) (defects []string, unread string) {
	switch err := payload.Err; {
	case errors.Is(err, managedresources.ErrTooLarge):
		return []string{err.Error()}, ""
	case err != nil:
		unread = "the payload could not be read: " + text.Cause(err)
	case len(payload.Missing) > 0:
		unread = fmt.Sprintf("Secret %q does not exist", text.Shorten(payload.Missing[0]))
	}
	for _, defect := range payload.Defects {
		defects = append(defects, fmt.Sprintf("%s: %s", defect.Source, defect.Problem))
	}
	for _, obj := range payload.Objects {
		if !resourcemanager.Reconciles(obj) {
			continue
		}
		if gvk := obj.GroupVersionKind(); health.ApplyIsFailing(mr) && resourcemanager.LacksForGood(mr, gvk) {
			defects = append(defects, fmt.Sprintf("%s (%s): Kubernetes has no such kind in %s", describe(mr, obj.Ref()), obj.Source, text.Word(obj.GetAPIVersion())))
		} else if r := plan.Malformed(&mr.Spec, obj); r != nil {
			defects = append(defects, fmt.Sprintf("%s (%s): %s", describe(mr, obj.Ref()), obj.Source, r))
		} else if field, found := payload.Misfit(obj); found {
			defects = append(defects, fmt.Sprintf("%s (%s): %s", describe(mr, obj.Ref()), obj.Source, plan.Refusal{Field: field, Reason: resourcemanager.WrongType}))
		}
	}
	if reported := reportedDefect(mr); len(defects) == 0 && reported != "" {
		defects = []string{reported}
	}
	return defects, unread
}

// reportedDefect describes an object that the resource manager reports as invalid or impossible to convert, if any.
func reportedDefect(mr *resourcesv1alpha1.ManagedResource) string {
	refused, ok := resourcemanager.ParseRefusal(health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied).Message)
	if !ok || !health.ApplyIsFailing(mr) {
		return ""
	}
	ref := managedresources.Ref{GroupVersionKind: schema.GroupVersionKind{Kind: refused.Kind}, Namespace: refused.Namespace, Name: refused.Name}
	return describe(mr, ref) + ": " + refused.Problem
}

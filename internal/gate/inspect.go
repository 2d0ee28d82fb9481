package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// Inspection is what is known of a stored ManagedResource's payload.
type Inspection struct {
	// Workloads are the objects whose health counts.
	Workloads []Workload
	// Applied is set if the status vouches for the present payload.
	Applied bool
	// Defects are what no retry cures. They hold no value from the payload.
	Defects []string
	// Unread says why the payload could not be looked at, if so.
	Unread string
}

// Workload is an object of a payload.
type Workload struct {
	managedresources.Ref
	// Pending is set if the resource manager has not come to it yet.
	Pending bool
}

// Inspect looks at a ManagedResource whatever the modes say. If the status vouches for the payload, it reads nothing.
func (g *Gate) Inspect(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) Inspection {
	// The built-in kinds are all that it needs of a target, and so the answer does not depend on reaching one.
	u := &payloadUpdate{Gate: g, old: mr, mr: mr, target: unreachable{ErrUnknownTarget}, before: payload{Payload: &managedresources.Payload{}}}
	inspection := Inspection{Applied: u.vouched()}
	if !u.vouched() || len(mr.Status.Resources) == 0 {
		u.before = u.readPayload(ctx, mr)
		u.after = u.before
		inspection.Defects, inspection.Unread = u.defects()
	}
	underWay := !inspection.Applied && !health.ApplyIsFailing(mr)
	for _, obj := range u.trackedObjects() {
		leaving := underWay && u.after.complete() && len(inspection.Defects) == 0 && u.after.Find(obj.ref) == nil
		if g.hasHealth(obj.record) && !leaving {
			inspection.Workloads = append(inspection.Workloads, Workload{obj.ref, underWay && !obj.applied})
		}
	}
	slices.SortFunc(inspection.Workloads, func(a, b Workload) int { return strings.Compare(key(a.Ref), key(b.Ref)) })
	inspection.Workloads = slices.Compact(inspection.Workloads)
	return inspection
}

func (u *payloadUpdate) defects() (defects []string, unread string) {
	switch err := u.after.err; {
	case errors.Is(err, managedresources.ErrTooLarge):
		return []string{err.Error()}, ""
	case err != nil:
		unread = "the payload could not be read: " + causeOf(err)
	case len(u.after.missing) > 0:
		unread = fmt.Sprintf("Secret %q does not exist", shorten(u.after.missing[0]))
	}
	for _, defect := range u.after.Defects {
		defects = append(defects, fmt.Sprintf("%s: %s", defect.Source, defect.Problem))
	}
	for _, obj := range u.after.Objects {
		if !judged(obj) {
			continue
		}
		if gvk := obj.GroupVersionKind(); kinds.IsBuiltInGroup(gvk.Group) && !kinds.IsServed(gvk) && health.ApplyIsFailing(u.mr) {
			defects = append(defects, fmt.Sprintf("%s (%s): Kubernetes has no such kind in %s", u.name(obj.Ref()), obj.Source, word(obj.GetAPIVersion())))
		} else if r := u.malformed(obj); r != nil {
			defects = append(defects, fmt.Sprintf("%s (%s): %s", u.name(obj.Ref()), obj.Source, r))
		}
	}
	if reported := u.reportedDefect(); len(defects) == 0 && reported != "" {
		defects = []string{reported}
	}
	return defects, unread
}

// reportedDefect words an object that the resource manager reports as invalid or impossible to convert.
func (u *payloadUpdate) reportedDefect() string {
	refused, ok := resourcemanager.ParseRefusal(u.condition(resourcesv1alpha1.ResourcesApplied).Message)
	if !ok || !health.ApplyIsFailing(u.mr) {
		return ""
	}
	ref := managedresources.Ref{GroupVersionKind: schema.GroupVersionKind{Kind: refused.Kind}, Namespace: refused.Namespace, Name: refused.Name}
	return u.name(ref) + ": " + refused.Problem
}

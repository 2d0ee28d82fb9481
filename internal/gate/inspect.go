package gate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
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

var (
	// applyError splits the resource manager's message into kind, namespace, name and cause.
	applyError = regexp.MustCompile(`(?s)^error during apply of object "(?:[^"/]+/){1,2}([^"/]+)/([^"/]*)/([^"/]+)": (.*)`)
	// invalidField matches the API server's refusal up to the type of its first cause, which precedes the value.
	invalidField = regexp.MustCompile(`^\S+ "[^"]*" is invalid: \[?(\S+): (Invalid value|Required value|Unsupported value|Duplicate value|Forbidden|Not found|Too long|Too many)`)
	undecodable  = regexp.MustCompile(`^(\S+ in version "[^"]*" cannot be handled as|\S+ "[^"]*" is invalid|unrecognized type|cannot (convert|restore)|quantities must match|error injecting labels)`)
)

// reportedDefect reads ResourcesApplied for an object that is invalid or cannot be converted. A taken port, like any
// other error, may pass.
func (u *payloadUpdate) reportedDefect() string {
	match := applyError.FindStringSubmatch(u.condition(resourcesv1alpha1.ResourcesApplied).Message)
	if match == nil || !health.ApplyIsFailing(u.mr) || !undecodable.MatchString(match[4]) || strings.Contains(match[4], "already allocated") {
		return ""
	}
	ref := managedresources.Ref{GroupVersionKind: schema.GroupVersionKind{Kind: match[1]}, Namespace: match[2], Name: match[3]}
	if kinds.IsClusterScoped(ref.GroupKind()) {
		ref.Namespace = "" // The message has "default" for those.
	}
	field := invalidField.FindStringSubmatch(match[4])
	switch {
	case field == nil:
		return u.name(ref) + ": a field has a value of the wrong type or form"
	case immutableText.MatchString(match[4]):
		return fmt.Sprintf("%s: %s cannot be changed", u.name(ref), word(field[1]))
	default:
		return fmt.Sprintf("%s: the API server refuses %s (%s)", u.name(ref), word(field[1]), strings.ToLower(field[2]))
	}
}

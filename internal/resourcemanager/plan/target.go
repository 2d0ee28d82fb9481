package plan

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// Target is a cluster that payloads are applied to. What does not exist is nil, and an error means that the answer is
// not known. Its methods are called concurrently.
type Target interface {
	Kind(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error)
	// StatusAccess tells, without reading an object, whether one of the kind can be asked for its health.
	StatusAccess(ctx context.Context, gvk schema.GroupVersionKind) StatusAccess
	// Get returns an object that the caller must not change.
	Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error)
	// Each visits the selected objects, which the caller must not change, until visit returns an error. It returns
	// ErrTooMany if there are more than MaxSelected. Pods have only their metadata, their status and their images.
	Each(ctx context.Context, selection Selection, visit func(*unstructured.Unstructured) error) error
	// IsAutoscaled reports whether a HorizontalPodAutoscaler scales the object.
	IsAutoscaled(ctx context.Context, ref managedresources.Ref) (bool, error)
	// MayDryRun is false if healthgate has been installed without the rights for dry runs of the kind.
	MayDryRun(ctx context.Context, gvk schema.GroupVersionKind) bool
	// DryRun returns the API server's warnings and error for creating or updating the object, or ErrNoDryRun.
	DryRun(ctx context.Context, obj *unstructured.Unstructured, create bool) (warnings []string, _ error)
}

// Selection names the objects of one kind. A kind that is not served has none.
type Selection struct {
	schema.GroupVersionKind
	// Namespace is empty for all namespaces.
	Namespace string
	// Labels is a label selector, or empty.
	Labels string
}

// MaxSelected is the most objects that a target visits for one Selection.
const MaxSelected = 500

// Kind is what a target knows about a kind in one version.
type Kind struct {
	Served, ClusterScoped bool
	// Removed is set if the target's Kubernetes is known to be too new for a built-in kind in this version.
	Removed bool
}

// BuiltInKind answers Target.Kind for a built-in group, without a cluster.
func BuiltInKind(gvk schema.GroupVersionKind) Kind {
	return Kind{Served: kinds.IsServed(gvk), ClusterScoped: kinds.IsClusterScoped(gvk.GroupKind())}
}

var (
	// ErrUnknownTarget means that healthgate has no way into a cluster.
	ErrUnknownTarget = errors.New("healthgate cannot see the target cluster")
	// ErrNoDryRun means that the target does no dry run of this object, by design.
	ErrNoDryRun = errors.New("no dry run")
	// ErrTooMany means that only the first objects of a Selection were read.
	ErrTooMany = fmt.Errorf("there are more than %d", MaxSelected)
)

// IsUnexpected reports whether an error of a target deserves a warning. An unknown or hibernated target, and one that
// does no dry runs, would cause the same one on every update.
func IsUnexpected(err error) bool {
	return err != nil && !errors.Is(err, ErrUnknownTarget) && !errors.Is(err, health.ErrHibernated) && !errors.Is(err, ErrNoDryRun)
}

// Unreachable returns a target that knows the built-in kinds, and answers everything else with the error.
func Unreachable(cause error) Target { return unreachable{cause} }

type unreachable struct{ cause error }

func (t unreachable) Kind(_ context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	if !kinds.IsBuiltInGroup(gvk.Group) {
		return Kind{}, t.cause
	}
	return BuiltInKind(gvk), nil
}

func (t unreachable) StatusAccess(context.Context, schema.GroupVersionKind) StatusAccess {
	return StatusReadable
}

func (t unreachable) Get(context.Context, managedresources.Ref) (*unstructured.Unstructured, error) {
	return nil, t.cause
}

func (t unreachable) Each(context.Context, Selection, func(*unstructured.Unstructured) error) error {
	return t.cause
}

func (t unreachable) IsAutoscaled(context.Context, managedresources.Ref) (bool, error) {
	return false, t.cause
}

func (t unreachable) MayDryRun(context.Context, schema.GroupVersionKind) bool { return true }

func (t unreachable) DryRun(context.Context, *unstructured.Unstructured, bool) ([]string, error) {
	return nil, t.cause
}

package live

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// StatusAccess implements plan.Target.
func (t *Target) StatusAccess(ctx context.Context, gvk schema.GroupVersionKind) plan.StatusAccess {
	resource, _ := t.resource(ctx, gvk)
	if resource == nil {
		return plan.StatusReadable
	}
	switch {
	case t.lacksSubresource(gvk.GroupVersion(), resource.Name+"/status"):
		return plan.NoStatus
	case !t.isGranted(ctx, gvk, "get"):
		return plan.StatusForbidden
	default:
		return plan.StatusReadable
	}
}

// lacksSubresource answers from memory, and is false if the group version is not there.
func (d *Discovery) lacksSubresource(gv schema.GroupVersion, name string) bool {
	cached, ok := d.served.Get(gv)
	resources, _ := cached.([]metav1.APIResource)
	return ok && !slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == name })
}

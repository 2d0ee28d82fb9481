package live

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/healthgate/healthgate/managedresources"
)

// Access says whether an object can be read, whether or not it exists.
type Access struct {
	// Resource is the plural of its kind, or empty if the kind is not served.
	Resource   string
	Namespaced bool
	Granted    bool
}

// AccessTo asks the API server, and uses no earlier answer. For a reference without a namespace it asks about all
// namespaces. The right counts as granted unless SkipUngranted has been called.
func (t *Target) AccessTo(ctx context.Context, ref managedresources.Ref) (Access, error) {
	resources, err := t.fetch(ctx, ref.GroupVersion())
	resource := find(resources, ref.Kind)
	if resource == nil {
		return Access{}, err
	}
	access := Access{Resource: resource.Name, Namespaced: resource.Namespaced, Granted: true}
	if t.grants == nil {
		return access, nil
	}
	get := &authorizationv1.ResourceAttributes{Verb: "get", Group: ref.Group, Resource: resource.Name, Name: ref.Name}
	if resource.Namespaced {
		get.Namespace = ref.Namespace
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: get}}
	if err := t.grants.client.Create(ctx, review); err != nil {
		return Access{}, err
	}
	access.Granted = review.Status.Allowed
	return access, nil
}

package live

import (
	"context"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GrantAge is how long the API server's answer to an access review is cached.
const GrantAge = time.Minute

type grants struct {
	client  client.Writer
	answers *cache.LRUExpireCache
}

// SkipUngranted makes the target ask, through a client of the same identity, before it sends dry runs of a kind.
// Otherwise it tries them all, and a refusal becomes a warning. It must be called before the target is used.
func (t *Target) SkipUngranted(c client.Writer) {
	const mostAnswers = 1024
	t.grants = &grants{c, cache.NewLRUExpireCache(mostAnswers)}
}

// MayDryRun implements plan.Target. If it cannot tell, it says yes, so that the dry run's own error is reported.
func (t *Target) MayDryRun(ctx context.Context, gvk schema.GroupVersionKind) bool {
	return t.isGranted(ctx, gvk, "create") && t.isGranted(ctx, gvk, "update")
}

type grant struct {
	gvk  schema.GroupVersionKind
	verb string
}

// isGranted is true unless the API server has said that the verb is not allowed in all namespaces.
func (t *Target) isGranted(ctx context.Context, gvk schema.GroupVersionKind, verb string) bool {
	if t.grants == nil {
		return true
	}
	if granted, ok := t.grants.answers.Get(grant{gvk, verb}); ok {
		return granted == true
	}
	resource, _ := t.resource(ctx, gvk)
	if resource == nil {
		return true
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: gvk.Group, Resource: resource.Name},
	}}
	if t.grants.client.Create(ctx, review) != nil {
		return true
	}
	t.grants.answers.Add(grant{gvk, verb}, review.Status.Allowed, GrantAge)
	return review.Status.Allowed
}

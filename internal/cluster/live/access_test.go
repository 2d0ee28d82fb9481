package live

import (
	"context"
	"net/http"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/managedresources"
)

// granting allows that one request.
type granting struct {
	client.Writer
	allowed authorizationv1.ResourceAttributes
}

func (g granting) Create(_ context.Context, obj client.Object, _ ...client.CreateOption) error {
	review := obj.(*authorizationv1.SelfSubjectAccessReview)
	review.Status.Allowed = *review.Spec.ResourceAttributes == g.allowed
	return nil
}

func TestAccessTellsAMissingKindFromAMissingRightAndFromNoAnswer(t *testing.T) {
	target := serving(t, map[string]http.HandlerFunc{
		"/apis/down.example/v1": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
	})
	target.SkipUngranted(granting{allowed: authorizationv1.ResourceAttributes{Verb: "get", Resource: "configmaps", Namespace: "a", Name: "b"}})
	for _, c := range []struct {
		apiVersion, kind, namespace string
		want                        Access
		fails                       bool
	}{
		{"v1", "ConfigMap", "a", Access{Resource: "configmaps", Namespaced: true, Granted: true}, false},
		{"v1", "ConfigMap", "", Access{Resource: "configmaps", Namespaced: true}, false},
		{"v1", "Configmap", "a", Access{}, false},
		{"absent.example/v1", "Widget", "a", Access{}, false},
		{"down.example/v1", "Widget", "a", Access{}, true},
	} {
		ref := managedresources.Ref{GroupVersionKind: schema.FromAPIVersionAndKind(c.apiVersion, c.kind), Namespace: c.namespace, Name: "b"}
		if got, err := target.AccessTo(t.Context(), ref); got != c.want || (err != nil) != c.fails {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

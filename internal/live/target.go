// Package live gives the gate its view of running clusters.
package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// Target implements gate.Target with uncached reads, since a verdict must rest on the current state.
type Target struct {
	*Discovery
	client dynamic.Interface
	grants *grants
}

// NewTarget makes no request.
func NewTarget(config *rest.Config) (*Target, error) {
	config = rest.CopyConfig(config)
	// The API server's warnings quote the payload, and must not reach the log.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	discovery, err := newDiscovery(config, httpClient)
	if err != nil {
		return nil, err
	}
	dynamicClient, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Target{Discovery: discovery, client: dynamicClient}, nil
}

// Kind implements gate.Target.
func (t *Target) Kind(ctx context.Context, gvk schema.GroupVersionKind) (gate.Kind, error) {
	resource, err := t.resource(ctx, gvk)
	if resource == nil {
		return gate.Kind{}, err
	}
	return gate.Kind{Served: true, ClusterScoped: !resource.Namespaced}, nil
}

// endpoint returns nil if the kind is not served.
func (t *Target) endpoint(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	resource, err := t.resource(ctx, gvk)
	if resource == nil {
		return nil, err
	}
	if !resource.Namespaced {
		namespace = ""
	}
	return t.client.Resource(gvk.GroupVersion().WithResource(resource.Name)).Namespace(namespace), nil
}

// request returns nil if the kind is not served. It spares the hot path the dynamic client, which decodes an answer twice.
func (t *Target) request(ctx context.Context, verb string, gvk schema.GroupVersionKind, namespace string) (*rest.Request, error) {
	resource, err := t.resource(ctx, gvk)
	if resource == nil {
		return nil, err
	}
	return t.rest.Verb(verb).AbsPath(pathOf(gvk.GroupVersion())).NamespaceIfScoped(namespace, resource.Namespaced).Resource(resource.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON), nil
}

// Get implements gate.Target. It drops the managed fields, which are half of an object, and which an update need not send.
func (t *Target) Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	request, err := t.request(ctx, http.MethodGet, ref.GroupVersionKind, ref.Namespace)
	if request == nil {
		return nil, err
	}
	result := request.Name(ref.Name).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	obj := &unstructured.Unstructured{}
	encoded, err := result.Raw()
	if err := errors.Join(err, utiljson.Unmarshal(encoded, &obj.Object)); err != nil {
		return nil, err
	}
	obj.SetManagedFields(nil)
	return obj, nil
}

// IsAutoscaled implements gate.Target.
func (t *Target) IsAutoscaled(ctx context.Context, ref managedresources.Ref) (bool, error) {
	resource := autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")
	list, err := t.client.Resource(resource).Namespace(ref.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.Items, func(item unstructured.Unstructured) bool {
		var autoscaler autoscalingv2.HorizontalPodAutoscaler
		return kinds.Unmarshal(&item, &autoscaler) == nil &&
			autoscaler.Spec.ScaleTargetRef.Kind == ref.Kind && autoscaler.Spec.ScaleTargetRef.Name == ref.Name
	}), nil
}

// DryRun implements gate.Target.
func (t *Target) DryRun(ctx context.Context, obj *unstructured.Unstructured, create bool) error {
	gvk := obj.GroupVersionKind()
	// One of a ManagedResource would call healthgate again, without end if a payload holds its own.
	if gvk.Group == resourcesv1alpha1.SchemeGroupVersion.Group || !t.MayDryRun(ctx, gvk) {
		return gate.ErrNoDryRun
	}
	request, err := t.request(ctx, map[bool]string{true: http.MethodPost, false: http.MethodPut}[create], gvk, obj.GetNamespace())
	if err != nil {
		return err
	}
	if request == nil {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("%s is no longer served", gvk))
	}
	if !create {
		request.Name(obj.GetName())
	}
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	return request.Param("dryRun", metav1.DryRunAll).Body(body).Do(ctx).Error()
}

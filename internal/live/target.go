// Package live gives the gate its view of running clusters.
package live

import (
	"context"
	"fmt"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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

// Get implements gate.Target.
func (t *Target) Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	endpoint, err := t.endpoint(ctx, ref.GroupVersionKind, ref.Namespace)
	if endpoint == nil {
		return nil, err
	}
	obj, err := endpoint.Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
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
	endpoint, err := t.endpoint(ctx, gvk, obj.GetNamespace())
	if err != nil {
		return err
	}
	if endpoint == nil {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("%s is no longer served", gvk))
	}
	dryRun := []string{metav1.DryRunAll}
	if create {
		_, err = endpoint.Create(ctx, obj, metav1.CreateOptions{DryRun: dryRun})
	} else {
		_, err = endpoint.Update(ctx, obj, metav1.UpdateOptions{DryRun: dryRun})
	}
	return err
}

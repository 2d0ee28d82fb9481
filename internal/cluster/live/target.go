// Package live reads running clusters, and sends them dry runs.
package live

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// Target implements plan.Target with uncached reads, since a verdict must rest on the current state.
type Target struct {
	*Discovery
	grants *grants
}

// NewTarget makes no request.
func NewTarget(config *rest.Config) (*Target, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return newTarget(config, httpClient)
}

func newTarget(config *rest.Config, httpClient *http.Client) (*Target, error) {
	config = rest.CopyConfig(config)
	// The API server's warnings quote the payload, and must not reach the log.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	discovery, err := newDiscovery(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Target{Discovery: discovery}, nil
}

// Kind implements plan.Target.
func (t *Target) Kind(ctx context.Context, gvk schema.GroupVersionKind) (plan.Kind, error) {
	resource, err := t.resource(ctx, gvk)
	if resource != nil {
		return plan.Kind{Served: true, ClusterScoped: !resource.Namespaced}, nil
	}
	removedIn := kinds.RemovedIn(gvk)
	return plan.Kind{Removed: err == nil && removedIn > 0 && t.runsAtLeast(ctx, removedIn)}, err
}

// request returns nil if the kind is not served. The dynamic client would decode each answer twice.
func (t *Target) request(ctx context.Context, verb string, gvk schema.GroupVersionKind, namespace string) (*rest.Request, error) {
	resource, err := t.resource(ctx, gvk)
	if resource == nil {
		return nil, err
	}
	return t.rest.Verb(verb).AbsPath(pathOf(gvk.GroupVersion())).NamespaceIfScoped(namespace, resource.Namespaced).Resource(resource.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON), nil
}

// Get implements plan.Target.
func (t *Target) Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(ref.GroupVersionKind)
	switch err := t.Reader().Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj); {
	case err == nil:
		return obj, nil
	case meta.IsNoMatchError(err):
		return nil, nil
	default:
		return nil, client.IgnoreNotFound(err)
	}
}

// Each implements plan.Target. It reads small pages, since nothing bounds the size of the objects on one.
func (t *Target) Each(ctx context.Context, selection plan.Selection, visit func(*unstructured.Unstructured) error) error {
	const pageSize = 50
	if selection.GroupKind() == kinds.ResourceQuota {
		if none, err := t.hasCachedNone(ctx, selection); none || err != nil {
			return err
		}
	}
	options := &client.ListOptions{Namespace: selection.Namespace, Limit: pageSize, Raw: &metav1.ListOptions{LabelSelector: selection.Labels}}
	for range plan.MaxSelected / pageSize {
		page := newPage(selection)
		if err := t.Reader().List(ctx, page, options); meta.IsNoMatchError(err) {
			return nil
		} else if err != nil {
			return err
		}
		for _, item := range page.Items {
			item.SetGroupVersionKind(selection.GroupVersionKind)
			item.SetManagedFields(nil)
			if err := visit(&item); err != nil {
				return err
			}
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
	return plan.ErrTooMany
}

// hasCachedNone asks the API server's watch cache as it is. Every rollout lists its namespace's quotas, and there are
// seldom any. A list that must be current waits up to 100 ms for the cache to catch up with etcd.
func (t *Target) hasCachedNone(ctx context.Context, selection plan.Selection) (bool, error) {
	// Any version will do, but with "0" the cache would ignore the limit.
	anyVersion := &metav1.ListOptions{LabelSelector: selection.Labels, ResourceVersion: "1", ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}
	page := newPage(selection)
	err := t.Reader().List(ctx, page, &client.ListOptions{Namespace: selection.Namespace, Limit: 1, Raw: anyVersion})
	if meta.IsNoMatchError(err) {
		return true, nil
	}
	return len(page.Items) == 0 && page.GetContinue() == "", err
}

func newPage(selection plan.Selection) *unstructured.UnstructuredList {
	page := &unstructured.UnstructuredList{}
	page.SetGroupVersionKind(selection.GroupVersion().WithKind(selection.Kind + "List"))
	return page
}

// IsAutoscaled implements plan.Target.
func (t *Target) IsAutoscaled(ctx context.Context, ref managedresources.Ref) (bool, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscalerList"))
	err := t.Reader().List(ctx, list, client.InNamespace(ref.Namespace))
	return slices.ContainsFunc(list.Items, func(item unstructured.Unstructured) bool {
		var autoscaler autoscalingv2.HorizontalPodAutoscaler
		return kinds.Unmarshal(&item, &autoscaler) == nil &&
			autoscaler.Spec.ScaleTargetRef.Kind == ref.Kind && autoscaler.Spec.ScaleTargetRef.Name == ref.Name
	}), err
}

// DryRun implements plan.Target.
func (t *Target) DryRun(ctx context.Context, obj *unstructured.Unstructured, create bool) (warnings []string, _ error) {
	gvk := obj.GroupVersionKind()
	// A dry run of a ManagedResource would call healthgate again, without end if a payload holds its own ManagedResource.
	if gvk.Group == resourcesv1alpha1.SchemeGroupVersion.Group || !t.MayDryRun(ctx, gvk) {
		return nil, plan.ErrNoDryRun
	}
	request, err := t.request(ctx, map[bool]string{true: http.MethodPost, false: http.MethodPut}[create], gvk, obj.GetNamespace())
	if err != nil {
		return nil, err
	}
	if request == nil {
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("%s is no longer served", gvk))
	}
	if !create {
		request.Name(obj.GetName())
	}
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	// The field manager keeps the dry run of a payload Secret from calling healthgate again.
	result := request.Param("dryRun", metav1.DryRunAll).Param("fieldManager", v1alpha1.FieldManager).Body(body).Do(ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	return warnings, result.Error()
}

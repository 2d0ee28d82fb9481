package health

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Assessor tells an object's status at a given time. Of is one.
type Assessor func(obj *unstructured.Unstructured, now time.Time) Status

// ObjectProbe judges one named object, with Of if assess is nil, and then WithPods. A missing object is Unhealthy. A
// read of it that fails is an error.
func ObjectProbe(gvk schema.GroupVersionKind, key client.ObjectKey, assess Assessor) Probe {
	name := fmt.Sprintf("%s %q", gvk.Kind, key.Name)
	if key.Namespace != "" {
		name += fmt.Sprintf(" in namespace %q", key.Namespace)
	}
	if assess == nil {
		assess = Of
	}
	return func(ctx context.Context, target client.Reader) (Status, error) {
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(gvk)
		switch err := target.Get(ctx, key, obj); {
		case apierrors.IsNotFound(err):
			return is(Unhealthy, "Missing", "%s is missing", name), nil
		case err != nil:
			return Status{}, fmt.Errorf("%s could not be read: %w", name, err)
		}
		status := WithPods(ctx, target, obj, assess(obj, nowIn(ctx)))
		// The resource manager's apply errors quote the payload, which must not spread to other objects.
		if strings.HasPrefix(status.Message, string(resourcesv1alpha1.ResourcesApplied)+" is ") {
			cause, _, _ := strings.Cut(status.Message, ":")
			status.Message = cause + ": " + status.Reason
		}
		status.Message = name + ": " + status.Message
		return status, nil
	}
}

// ManagedResourceProbe judges a ManagedResource, which is in the seed whatever its class.
func ManagedResourceProbe(key client.ObjectKey) Probe {
	return ObjectProbe(resourcesv1alpha1.SchemeGroupVersion.WithKind("ManagedResource"), key, nil)
}

// NodesProbe judges all Nodes of a cluster by the worst of them. Having none is Unhealthy, so give it a precondition
// where Shoots may have no workers.
func NodesProbe() Probe {
	return func(ctx context.Context, target client.Reader) (Status, error) {
		var (
			worst Status
			names []string
			total int
		)
		for next := ""; ; {
			nodes := &unstructured.UnstructuredList{}
			nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
			if err := target.List(ctx, nodes, client.Limit(100), client.Continue(next)); err != nil {
				return Status{}, fmt.Errorf("the nodes could not be listed: %w", err)
			}
			slices.SortFunc(nodes.Items, func(a, b unstructured.Unstructured) int { return strings.Compare(a.GetName(), b.GetName()) })
			for i := range nodes.Items {
				switch status := Of(&nodes.Items[i], nowIn(ctx)); {
				case severity[status.State] <= severity[Suspended] || severity[status.State] < severity[worst.State]:
				case status.State != worst.State:
					worst, names = status, []string{nodes.Items[i].GetName()}
				default:
					names = append(names, nodes.Items[i].GetName())
				}
			}
			if total, next = total+len(nodes.Items), nodes.GetContinue(); next == "" {
				break
			}
		}
		switch {
		case total == 0:
			return is(Unhealthy, "NoNodes", "there are no nodes"), nil
		case len(names) == 0:
			return is(Healthy, "NodesReady", "%s ready", ratio(total, total, "node")), nil
		default:
			worst.Message = fmt.Sprintf("%s %s, such as %q: %s", ratio(len(names), total, "node"), strings.ToLower(string(worst.State)), names[0], worst.Message)
			return worst, nil
		}
	}
}

package inventory

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type service struct {
	Ref
	port int32
}

// Backends is what answers behind a Service.
type Backends struct {
	Service Ref
	// Lack says why nothing does, and completes a sentence that starts with the Service.
	Lack string
	// Ready are the pods that do. It is empty if something else answers too, such as a server outside the cluster.
	Ready []*Pod
}

func (r *reader) backendsOf(ctx context.Context, to service) (Backends, error) {
	backends := Backends{Service: to.Ref}
	var svc corev1.Service
	switch err := r.Get(ctx, client.ObjectKey{Namespace: to.Namespace, Name: to.Name}, &svc); {
	case apierrors.IsNotFound(err):
		backends.Lack = "does not exist"
		return backends, nil
	case err != nil, svc.Spec.Type == corev1.ServiceTypeExternalName:
		return backends, err
	case !slices.ContainsFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == to.port }):
		backends.Lack = fmt.Sprintf("has no port %d", to.port)
		return backends, nil
	}

	ready, others, err := r.endpointsOf(ctx, &svc)
	if len(ready) == 0 && !others {
		backends.Lack = "has no ready backend"
	} else if !others {
		backends.Ready = ready
	}
	r.keep(16 * len(backends.Ready))
	return backends, err
}

// endpointsOf returns the pods that are ready behind a Service, and whether anything else is.
func (r *reader) endpointsOf(ctx context.Context, svc *corev1.Service) (ready []*Pod, others bool, _ error) {
	selected := map[string]*Pod{}
	if len(svc.Spec.Selector) > 0 {
		pods, err := r.podsOf(ctx, svc.Namespace, labels.SelectorFromValidatedSet(svc.Spec.Selector))
		if err != nil {
			return nil, false, err
		}
		for _, pod := range pods {
			if selected[pod.Name] = pod; pod.Ready && !pod.Terminating {
				ready = append(ready, pod)
			}
		}
	}
	// Files may lack the slices. Where there are some, they are what the API server goes by.
	var listed []*Pod
	isListed, hasSlices := map[string]bool{}, false
	err := each(ctx, r, &discoveryv1.EndpointSliceList{}, func(slice *discoveryv1.EndpointSlice) error {
		hasSlices = true
		for _, endpoint := range slice.Endpoints {
			switch name := ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{}).Name; {
			case !ptr.Deref(endpoint.Conditions.Ready, true):
			case selected[name] == nil:
				others = true
			case !isListed[name]: // A pod with two address families is in two slices.
				listed, isListed[name] = append(listed, selected[name]), true
			}
		}
		return nil
	}, client.InNamespace(svc.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: svc.Name})
	if hasSlices {
		return listed, others, err
	}
	return ready, r.Namespace != "" && r.Namespace != svc.Namespace, err
}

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
	// Unready are the pods that may yet answer, if nothing does.
	Unready []*Pod
	// Manifest is set if files have this workload behind the Service, but nothing that shows whether it answers.
	Manifest *Workload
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

	found, err := r.endpointsOf(ctx, &svc)
	switch {
	case found.others:
	case len(found.ready) > 0:
		backends.Ready = found.ready
	case len(found.manifests) > 0:
		backends.Manifest = found.manifests[0]
	default:
		backends.Lack, backends.Unready = "has no ready backend", found.unready
	}
	r.keep(16 * (len(backends.Ready) + len(backends.Unready)))
	return backends, err
}

// endpoints is what is behind a Service.
type endpoints struct {
	ready, unready []*Pod
	manifests      []*Workload
	// others is set if anything but its pods is ready.
	others bool
}

func (r *reader) endpointsOf(ctx context.Context, svc *corev1.Service) (found endpoints, _ error) {
	selected := map[string]*Pod{}
	if len(svc.Spec.Selector) > 0 {
		selector := labels.SelectorFromValidatedSet(svc.Spec.Selector)
		pods, err := r.podsOf(ctx, svc.Namespace, selector)
		if err != nil {
			return found, err
		}
		for _, pod := range pods {
			if selected[pod.Name] = pod; pod.IsHealthy() {
				found.ready = append(found.ready, pod)
			} else if !pod.Terminating {
				found.unready = append(found.unready, pod)
			}
		}
		found.manifests = r.manifestsOf(svc.Namespace, selector)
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
				found.others = true
			case !isListed[name]: // A pod with two address families is in two slices.
				listed, isListed[name] = append(listed, selected[name]), true
			}
		}
		return nil
	}, client.InNamespace(svc.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: svc.Name})
	if hasSlices {
		found.ready, found.manifests = listed, nil
	} else {
		found.others = r.Namespace != "" && r.Namespace != svc.Namespace
	}
	return found, err
}

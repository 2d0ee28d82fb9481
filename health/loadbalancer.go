package health

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// A Service has a state only if it waits for a load balancer.
func service(s *corev1.Service) Status {
	if s.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return is(Healthy, "Exists", "needs no load balancer")
	}
	return loadBalancer(len(s.Status.LoadBalancer.Ingress))
}

func ingress(i *networkingv1.Ingress) Status {
	return loadBalancer(len(i.Status.LoadBalancer.Ingress))
}

func loadBalancer(addresses int) Status {
	if addresses == 0 {
		return is(Progressing, "NoAddress", "waiting for a load balancer address")
	}
	return is(Healthy, "HasAddress", "has a load balancer address")
}

package resourcemanager

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
)

// preserve lists the optional live values to keep.
type preserve struct {
	replicas, resources bool
}

type keeper func(live, sent *unstructured.Unstructured, p preserve) (*unstructured.Unstructured, *TypeError)

// keepers are the kinds of which the resource manager keeps some live values. It converts them to their Go types to
// do so, which drops unknown fields.
var keepers = map[schema.GroupVersionKind]keeper{
	kinds.CronJob.WithVersion("v1"): typed(func(live, sent *batchv1.CronJob, p preserve) {
		p.podTemplate(&live.Spec.JobTemplate.Spec.Template, &sent.Spec.JobTemplate.Spec.Template)
	}),
	kinds.DaemonSet.WithVersion("v1"): typed(func(live, sent *appsv1.DaemonSet, p preserve) {
		p.podTemplate(&live.Spec.Template, &sent.Spec.Template)
	}),
	kinds.Deployment.WithVersion("v1"): typed(func(live, sent *appsv1.Deployment, p preserve) {
		sent.Spec.Replicas = p.replicaCount(live.Spec.Replicas, sent.Spec.Replicas)
		p.podTemplate(&live.Spec.Template, &sent.Spec.Template)
	}),
	kinds.Job.WithVersion("v1"): typed(func(live, sent *batchv1.Job, p preserve) {
		sent.Spec.Selector = live.Spec.Selector
		sent.Spec.Template.Labels = labels.Merge(live.Spec.Template.Labels, sent.Spec.Template.Labels)
		p.podTemplate(&live.Spec.Template, &sent.Spec.Template)
	}),
	kinds.Service.WithVersion("v1"): typed(keepAddresses),
	kinds.ServiceAccount.WithVersion("v1"): typed(func(live, sent *corev1.ServiceAccount, _ preserve) {
		sent.Secrets, sent.ImagePullSecrets = live.Secrets, live.ImagePullSecrets
	}),
	kinds.StatefulSet.WithVersion("v1"): typed(func(live, sent *appsv1.StatefulSet, p preserve) {
		sent.Spec.Replicas = p.replicaCount(live.Spec.Replicas, sent.Spec.Replicas)
		// Claim templates are immutable, so the live ones stay. On a creation, live is the manifest itself, which has no
		// creation time and lacks the injected labels.
		if !live.CreationTimestamp.IsZero() {
			sent.Spec.VolumeClaimTemplates = live.Spec.VolumeClaimTemplates
		}
		p.podTemplate(&live.Spec.Template, &sent.Spec.Template)
	}),
}

func typed[T any](keep func(live, sent *T, p preserve)) keeper {
	converter := runtime.DefaultUnstructuredConverter
	convert := func(obj *unstructured.Unstructured) (*T, *TypeError) {
		var converted T
		if converter.FromUnstructured(obj.Object, &converted) == nil {
			return &converted, nil
		}
		return nil, &TypeError{Field: kinds.Misfit(obj, func(part *unstructured.Unstructured) error {
			return converter.FromUnstructured(part.Object, new(T))
		})}
	}
	return func(live, sent *unstructured.Unstructured, p preserve) (*unstructured.Unstructured, *TypeError) {
		typedSent, typeErr := convert(sent)
		if typeErr != nil {
			return nil, typeErr
		}
		typedLive, typeErr := convert(live)
		if typeErr != nil {
			return nil, typeErr
		}
		keep(typedLive, typedSent, p)
		content, err := converter.ToUnstructured(typedSent)
		if err != nil {
			return nil, &TypeError{}
		}
		return &unstructured.Unstructured{Object: content}, nil
	}
}

func (p preserve) replicaCount(live, sent *int32) *int32 {
	if sent == nil || p.replicas {
		return live
	}
	return sent
}

func (p preserve) podTemplate(live, sent *corev1.PodTemplateSpec) {
	const restartedAt = "kubectl.kubernetes.io/restartedAt"
	if at, ok := live.Annotations[restartedAt]; ok {
		metav1.SetMetaDataAnnotation(&sent.ObjectMeta, restartedAt, at)
	}
	if !p.resources {
		return
	}
	for i := range sent.Spec.Containers {
		container := &sent.Spec.Containers[i]
		if j := slices.IndexFunc(live.Spec.Containers, func(c corev1.Container) bool { return c.Name == container.Name }); j >= 0 {
			keepCPUAndMemory(live.Spec.Containers[j].Resources.Requests, &container.Resources.Requests)
			keepCPUAndMemory(live.Spec.Containers[j].Resources.Limits, &container.Resources.Limits)
		}
	}
}

func keepCPUAndMemory(live corev1.ResourceList, sent *corev1.ResourceList) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if quantity, ok := live[name]; ok {
			if *sent == nil {
				*sent = corev1.ResourceList{}
			}
			(*sent)[name] = quantity
		}
	}
}

// keepAddresses keeps what the cluster has allocated to a Service.
func keepAddresses(liveService, sentService *corev1.Service, _ preserve) {
	live, sent := &liveService.Spec, &sentService.Spec
	sent.Type = cmp.Or(sent.Type, corev1.ServiceTypeClusterIP)
	if sent.Type == corev1.ServiceTypeExternalName {
		return
	}
	if sent.ClusterIP != corev1.ClusterIPNone && live.Type != corev1.ServiceTypeExternalName {
		sent.ClusterIP = live.ClusterIP
	}
	if sent.Type != corev1.ServiceTypeLoadBalancer && sent.Type != corev1.ServiceTypeNodePort {
		return
	}
	sent.LoadBalancerIP = cmp.Or(sent.LoadBalancerIP, live.LoadBalancerIP)
	for i, port := range sent.Ports {
		for _, livePort := range live.Ports {
			if port.NodePort == 0 && (port.Port == livePort.Port || port.Name == livePort.Name) {
				sent.Ports[i].NodePort = livePort.NodePort
			}
		}
	}
	if needsHealthCheckPort(live) && needsHealthCheckPort(sent) {
		sent.HealthCheckNodePort = cmp.Or(sent.HealthCheckNodePort, live.HealthCheckNodePort)
	}
}

func needsHealthCheckPort(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

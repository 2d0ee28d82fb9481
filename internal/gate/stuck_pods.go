package gate

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
)

// imageFaults are the kubelet's reasons for a container that cannot pull its image, or keeps crashing.
var imageFaults = []string{"CrashLoopBackOff", "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "RunContainerError"}

// assessImage returns a workload's health on one of its images. A Deployment whose old pods still serve is only
// Progressing until its deadline, so the new pods are asked.
func (g *Gate) assessImage(ctx context.Context, reader client.Reader, live *unstructured.Unstructured, image string) health.Status {
	status := g.AssessWorkload(live, g.Now)
	selector, _, _ := unstructured.NestedStringMap(live.Object, "spec", "template", "metadata", "labels")
	if status.State == health.Healthy || status.State == health.Suspended || len(selector) == 0 {
		return status
	}
	pods := &unstructured.UnstructuredList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if reader.List(ctx, pods, client.InNamespace(live.GetNamespace()), client.MatchingLabels(selector), client.Limit(100)) != nil {
		return status // The workload's own deadline still counts.
	}
	for i := range pods.Items {
		var pod corev1.Pod
		if kinds.Unmarshal(&pods.Items[i], &pod) == nil && isStuckOn(&pod, image) {
			return health.Status{State: health.Unhealthy, Reason: "PodsStuck"}
		}
	}
	return status
}

func isStuckOn(pod *corev1.Pod, image string) bool {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return slices.Contains(imageFaults, orZero(s.State.Waiting).Reason) &&
			slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == s.Name && shorten(c.Image) == image })
	})
}

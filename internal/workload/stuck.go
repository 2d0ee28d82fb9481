package workload

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// imageFaults are the kubelet's reasons for a container that cannot pull its image, or keeps crashing.
var imageFaults = []string{"CrashLoopBackOff", "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "RunContainerError"}

// HasPodStuckOn reports whether one of a workload's pods cannot pull the image, or keeps crashing on it. It is false
// if the pods cannot be read.
func HasPodStuckOn(ctx context.Context, reader client.Reader, live *unstructured.Unstructured, image string) bool {
	selector, _, _ := unstructured.NestedStringMap(live.Object, "spec", "template", "metadata", "labels")
	if len(selector) == 0 {
		return false
	}
	pods := &unstructured.UnstructuredList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if reader.List(ctx, pods, client.InNamespace(live.GetNamespace()), client.MatchingLabels(selector), client.Limit(50)) != nil {
		return false
	}
	for i := range pods.Items {
		var pod corev1.Pod
		if kinds.Unmarshal(&pods.Items[i], &pod) == nil && isStuckOn(&pod, image) {
			return true
		}
	}
	return false
}

func isStuckOn(pod *corev1.Pod, image string) bool {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return slices.Contains(imageFaults, orZero(s.State.Waiting).Reason) &&
			slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == s.Name && text.Shorten(c.Image) == image })
	})
}

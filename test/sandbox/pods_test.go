package sandbox

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyTheContainerWithAFaultWaits(t *testing.T) {
	sound := corev1.Container{Image: "broken.example:5000/missing:1"}
	for want, spec := range map[string]corev1.PodSpec{
		"Running True ready ready":                       {InitContainers: []corev1.Container{sound}, Containers: []corev1.Container{sound}},
		"Running False ready CrashLoopBackOff":           {Containers: []corev1.Container{sound, {Image: "a:2-broken"}}},
		"Running False CrashLoopBackOff ready":           {Containers: []corev1.Container{{Args: []string{"--mode=broken"}}, sound}},
		"Running False CrashLoopBackOff":                 {Containers: []corev1.Container{{Env: []corev1.EnvVar{{Value: "broken"}}}}},
		"Pending False ImagePullBackOff ready":           {Containers: []corev1.Container{{Image: "a:missing"}, sound}},
		"Pending False CrashLoopBackOff PodInitializing": {InitContainers: []corev1.Container{{Command: []string{"broken"}}}, Containers: []corev1.Container{sound}},
	} {
		spec.RestartPolicy = corev1.RestartPolicyAlways
		pod := &corev1.Pod{Spec: spec}
		runContainers(pod, faultOf, metav1.Now())
		got := fmt.Sprint(pod.Status.Phase, " ", pod.Status.Conditions[0].Status)
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if status.Ready {
				got += " ready"
			} else {
				got += " " + status.State.Waiting.Reason
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

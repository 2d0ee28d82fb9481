package sandbox

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// simulatePods stands in for the scheduler and the kubelet. It gives each pod its status once, unless the pod waits
// for a key, so that a test may then set another. Where pods are not bound, the one Node is there for DaemonSets.
func (s *Sandbox) simulatePods(ctx context.Context) error {
	if !s.bindsPods {
		if err := s.Client.Create(ctx, readyNode("sandbox")); err != nil {
			return err
		}
	}
	return s.watchPods(ctx, fields.OneTermEqualSelector("status.phase", "Pending"), func(ctx context.Context, pod *corev1.Pod) {
		// If a write fails, the next resync tries again.
		switch {
		case s.bindsPods && pod.Spec.NodeName == "":
			_ = s.bind(ctx, pod)
		case len(pod.Status.ContainerStatuses) == 0 || waitsForKey(pod):
			_ = s.setPodStatus(ctx, pod, func(c corev1.Container) string { return cmp.Or(s.missingKey(ctx, pod, c), faultOf(c)) })
		}
	})
}

// The reasons for which a container waits.
const (
	crashLoop       = "CrashLoopBackOff"
	cannotPull      = "ImagePullBackOff"
	initializing    = "PodInitializing"
	cannotMount     = "ContainerCreating"
	cannotConfigure = "CreateContainerConfigError"
)

// faultOf returns why a container will not run, or nothing. The words "missing" and "broken" stand for real faults.
func faultOf(c corev1.Container) string {
	_, tag, _ := strings.Cut(c.Image[strings.LastIndex(c.Image, "/")+1:], ":")
	settings := slices.Concat([]string{tag}, c.Command, c.Args)
	for _, variable := range c.Env {
		settings = append(settings, variable.Value)
	}
	switch {
	case strings.Contains(tag, "missing"):
		return cannotPull
	case slices.ContainsFunc(settings, func(s string) bool { return strings.Contains(s, "broken") }):
		return crashLoop
	default:
		return ""
	}
}

// SetPodsWorking makes the pods with the label app=NAME crash, or recover, without touching their workload.
func (s *Sandbox) SetPodsWorking(ctx context.Context, namespace, app string, working bool) error {
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{"app": app}); err != nil {
		return err
	}
	fault := crashLoop
	if working {
		fault = ""
	}
	for i := range pods.Items {
		if err := s.setPodStatus(ctx, &pods.Items[i], func(corev1.Container) string { return fault }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) setPodStatus(ctx context.Context, pod *corev1.Pod, fault func(corev1.Container) string) error {
	patch := client.MergeFrom(pod.DeepCopy())
	before := pod.Status.DeepCopy()
	if runContainers(pod, fault, metav1.Now()); waitsForKey(pod) && reflect.DeepEqual(before.ContainerStatuses, pod.Status.ContainerStatuses) {
		return nil
	}
	return client.IgnoreNotFound(s.Client.Status().Patch(ctx, pod, patch))
}

// runContainers sets the status that a kubelet would report. Init containers start in order, and one with a fault
// keeps all later containers waiting.
func runContainers(pod *corev1.Pod, fault func(corev1.Container) string, now metav1.Time) {
	start := func(c corev1.Container, waitsFor string, keepsRunning bool) corev1.ContainerStatus {
		status := corev1.ContainerStatus{Name: c.Name, Image: c.Image}
		switch reason := cmp.Or(waitsFor, fault(c)); {
		case reason != "":
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reason}
		case keepsRunning:
			status.State.Running, status.Ready = &corev1.ContainerStateRunning{StartedAt: now}, true
		default:
			status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}
		}
		return status
	}

	var inits, containers []corev1.ContainerStatus
	var waitsFor string
	for _, c := range pod.Spec.InitContainers {
		status := start(c, waitsFor, ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways)
		if status.Ready = status.State.Waiting == nil; !status.Ready {
			waitsFor = initializing
		}
		inits = append(inits, status)
	}
	phase, ready := corev1.PodSucceeded, corev1.ConditionFalse
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		phase, ready = corev1.PodRunning, corev1.ConditionTrue
	}
	for _, c := range pod.Spec.Containers {
		status := start(c, waitsFor, pod.Spec.RestartPolicy == corev1.RestartPolicyAlways)
		if waiting := status.State.Waiting; waiting != nil {
			// A pod is Pending until each of its containers has started once.
			if ready = corev1.ConditionFalse; waiting.Reason != crashLoop {
				phase = corev1.PodPending
			} else if phase != corev1.PodPending {
				phase = corev1.PodRunning
			}
		}
		containers = append(containers, status)
	}
	pod.Status.Phase, pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = phase, inits, containers
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: now}}
}

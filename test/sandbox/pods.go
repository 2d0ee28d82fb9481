package sandbox

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// simulatePods stands in for the scheduler and the kubelet. It gives each pod its status once, so that a test may
// then set another. The one Node is there for DaemonSets.
func (s *Sandbox) simulatePods(ctx context.Context) error {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "sandbox", Labels: map[string]string{corev1.LabelOSStable: "linux"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}},
	}
	if err := s.Client.Create(ctx, node); err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfig(s.Config)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.onStop(cancel)
	start := func(obj any) {
		if pod, ok := obj.(*corev1.Pod); ok && len(pod.Status.ContainerStatuses) == 0 {
			_ = s.setPodStatus(ctx, pod.DeepCopy(), !hasBrokenImage(pod)) // The next resync tries again.
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", "", fields.OneTermEqualSelector("status.phase", "Pending")),
		ObjectType:    &corev1.Pod{},
		ResyncPeriod:  5 * time.Second,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: start, UpdateFunc: func(_, obj any) { start(obj) }},
	})
	go informer.RunWithContext(ctx)
	return nil
}

func hasBrokenImage(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		_, tag, _ := strings.Cut(c.Image[strings.LastIndex(c.Image, "/")+1:], ":")
		return strings.Contains(tag, "broken")
	})
}

// SetPodsWorking makes the pods with the label app=NAME crash, or recover, without touching their workload.
func (s *Sandbox) SetPodsWorking(ctx context.Context, namespace, app string, working bool) error {
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{"app": app}); err != nil {
		return err
	}
	for i := range pods.Items {
		if err := s.setPodStatus(ctx, &pods.Items[i], working); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) setPodStatus(ctx context.Context, pod *corev1.Pod, working bool) error {
	patch, now := client.MergeFrom(pod.DeepCopy()), metav1.Now()
	phase, ready := corev1.PodRunning, corev1.ConditionFalse
	var state corev1.ContainerState
	switch {
	case !working:
		state.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	case pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		state.Running, ready = &corev1.ContainerStateRunning{StartedAt: now}, corev1.ConditionTrue
	default:
		state.Terminated, phase = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}, corev1.PodSucceeded
	}
	pod.Status.Phase, pod.Status.ContainerStatuses = phase, nil
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: now}}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses,
			corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: ready == corev1.ConditionTrue, State: state})
	}
	return client.IgnoreNotFound(s.Client.Status().Patch(ctx, pod, patch))
}

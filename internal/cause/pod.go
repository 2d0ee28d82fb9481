package cause

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/pods"
	"github.com/healthgate/healthgate/internal/text"
)

// longestMessage bounds what a kubelet, a scheduler or an Event says.
const longestMessage = 1024

// Pod is the pod that tells most about a fault. Container is empty if none is to blame, as when it fits on no node.
type Pod struct {
	Name      string `json:"name"`
	Container string `json:"container,omitempty"`
	Image     string `json:"image,omitempty"`
	Reason    string `json:"reason"`
	Message   string `json:"message,omitempty"`
	Restarts  int32  `json:"restarts,omitempty"`
	// ExitCode and ExitReason tell how the container last ended.
	ExitCode   *int32 `json:"exitCode,omitempty"`
	ExitReason string `json:"exitReason,omitempty"`
	// Alike counts the other pods with the same reason.
	Alike int `json:"alike,omitempty"`

	severity       severity
	created, since time.Time
}

type severity int

const (
	fine severity = iota
	starting
	unhealthy
	stuck
)

// worstPod returns nil if the object has no pod that is not ready.
func worstPod(ctx context.Context, target client.Reader, live *unstructured.Unstructured) (*Pod, error) {
	if live.GroupVersionKind().GroupKind() == kinds.Pod {
		var p corev1.Pod
		if err := kinds.Unmarshal(live, &p); err != nil {
			return nil, err
		}
		return worstOf([]Pod{describePod(&p)}), nil
	}
	// The selector of another kind, such as a Service, names pods that are not its own.
	if kind := live.GroupVersionKind().GroupKind(); kind.Group != appsv1.GroupName && kind != kinds.Job {
		return nil, nil
	}
	// A fault of the new pods is why a rollout does not end, whatever the old ones do.
	found, err := pods.Of(ctx, target, live, true, describePod)
	if worst := worstOf(found); err == nil && (worst == nil || worst.severity < unhealthy) {
		found, err = pods.Of(ctx, target, live, false, describePod)
	}
	if errors.Is(err, pods.ErrNoSelector) {
		return nil, nil
	}
	return worstOf(found), err
}

// worstOf breaks ties as a condition's message does, so that both name the same pod.
func worstOf(found []Pod) *Pod {
	if found = slices.DeleteFunc(slices.Clone(found), func(p Pod) bool { return p.severity == fine }); len(found) == 0 {
		return nil
	}
	worst := slices.MinFunc(found, func(a, b Pod) int {
		return cmp.Or(cmp.Compare(b.severity, a.severity), a.since.Compare(b.since), cmp.Compare(a.Name, b.Name))
	})
	for _, p := range found {
		if p.Reason == worst.Reason && p.Name != worst.Name {
			worst.Alike++
		}
	}
	return &worst
}

func describePod(p *corev1.Pod) Pod {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(p) // It has been decoded from JSON.
	generic := &unstructured.Unstructured{Object: content}
	generic.SetGroupVersionKind(kinds.Pod.WithVersion("v1"))
	status := health.Of(generic, time.Time{}) // A pod's state does not depend on the time.

	described := Pod{Name: p.Name, Reason: status.Reason, created: p.CreationTimestamp.Time, since: status.Since}
	switch status.State {
	case health.Healthy:
		return described
	case health.Progressing:
		described.severity = starting
	default:
		described.severity = unhealthy
	}
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			described.Message = text.Truncate(c.Message, longestMessage)
		}
	}

	containers := slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
	if i := slices.IndexFunc(containers, isStuck); i >= 0 {
		described.severity = stuck
		described.blame(p, containers[i])
	} else if i := slices.IndexFunc(containers, func(c corev1.ContainerStatus) bool { return !c.Ready }); i >= 0 {
		described.blame(p, containers[i])
	}
	return described
}

func isStuck(c corev1.ContainerStatus) bool {
	fault, _ := pods.FaultOf(c)
	return fault != 0
}

func (d *Pod) blame(p *corev1.Pod, c corev1.ContainerStatus) {
	d.Container, d.Restarts = c.Name, c.RestartCount
	// The status has the runtime's name for the image, which may be a digest or another of its tags.
	for _, spec := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if spec.Name == c.Name {
			d.Image = text.Shorten(spec.Image)
		}
	}
	if waiting := c.State.Waiting; waiting != nil {
		d.Reason, d.Message = cmp.Or(waiting.Reason, d.Reason), text.Truncate(waiting.Message, longestMessage)
	}
	if ended := pods.LastEnd(c); ended != nil {
		d.ExitCode, d.ExitReason = &ended.ExitCode, ended.Reason
	}
}

package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/pods"
)

// WithPods adds what its pods tell to the status of a Deployment, StatefulSet, DaemonSet or ReplicaSet. A rollout whose
// new pods crash or cannot start turns Unhealthy, which the workload itself says late or never. The message of an
// Unhealthy one names the pod. Any other status is returned as it is, and nothing is read for it.
func WithPods(ctx context.Context, target client.Reader, obj *unstructured.Unstructured, status Status) Status {
	rollingOut := status.State == Progressing && (status.Reason == "RollingOut" || status.Reason == "WaitingForReplicas")
	if obj.GroupVersionKind().Group != appsv1.GroupName || status.State != Unhealthy && !rollingOut {
		return status
	}
	found, err := pods.Of(ctx, target, obj, rollingOut, func(p *corev1.Pod) podSummary {
		_, stuck := stuckContainer(p)
		return podSummary{pod(p), p.Name, stuck}
	})
	if errors.Is(err, pods.ErrNoSelector) {
		return status
	} else if err != nil {
		// The error's text may differ from one read to the next, and would rewrite a condition each time.
		status.Message += " (its pods could not be read)"
		return status
	}
	if found = slices.DeleteFunc(found, func(p podSummary) bool { return p.State != Unhealthy || rollingOut && !p.stuck }); len(found) == 0 {
		return status
	}

	// Prefer the pod that names a cause, and always pick the same, so that the message is steady.
	rank := map[bool]int{true: 0, false: 1}
	worst := slices.MinFunc(found, func(a, b podSummary) int {
		return cmp.Or(cmp.Compare(rank[a.stuck], rank[b.stuck]), a.Since.Compare(b.Since), cmp.Compare(a.name, b.name))
	})
	if rollingOut {
		status.State, status.Reason = Unhealthy, worst.Reason
	}
	status.Message += fmt.Sprintf(": pod %q %s", worst.name, worst.Message)
	if status.Since.IsZero() {
		status.Since = worst.Since
	}
	return status
}

type podSummary struct {
	Status
	name string
	// stuck is set if a container crashes or cannot start.
	stuck bool
}

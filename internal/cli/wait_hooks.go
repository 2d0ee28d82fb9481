package cli

import (
	"context"
	"fmt"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/chart"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// awaitHooks waits until the Jobs and Pods of a chart's hooks have finished, as Helm does. To the resource manager they
// are healthy while they run. Any error but a *managedresources.WaitError means that they cannot be read.
func awaitHooks(ctx context.Context, cluster lookup.Cluster, key client.ObjectKey) error {
	var mr resourcesv1alpha1.ManagedResource
	if err := cluster.Reader.Get(ctx, key, &mr); err != nil {
		return err
	}
	for _, entry := range mr.Status.Resources {
		if !chart.IsHookRun(entry.Annotations) {
			continue
		}
		target, err := cluster.Target(ctx, &mr)
		if err != nil {
			return err
		}
		switch cause, err := awaitRun(ctx, target, plan.RefOf(entry)); {
		case cause != "":
			return &managedresources.WaitError{Cause: fmt.Sprintf("ManagedResource %q: the hook %s %q %s", key, entry.Kind, entry.Name, text.OneLine(cause))}
		case err != nil:
			return err
		}
	}
	return nil
}

// awaitRun returns why a Job or Pod has not succeeded, or the error that has kept it from being read even once.
func awaitRun(ctx context.Context, target plan.Target, ref managedresources.Ref) (cause string, _ error) {
	seen := false
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (done bool, _ error) {
		live, err := target.Get(ctx, ref)
		switch {
		case err == nil:
			seen = true
			cause, done = outcomeOfRun(live)
		case !seen && ctx.Err() == nil:
			return false, err
		}
		return done, nil
	})
	if !seen && ctx.Err() != nil {
		cause, err = "was not seen to finish in time", nil
	}
	return cause, err
}

// outcomeOfRun returns no cause for a Job or Pod that has succeeded. live may be nil.
func outcomeOfRun(live *unstructured.Unstructured) (cause string, done bool) {
	const late = "has not finished in time: "
	if live == nil {
		return late + "it does not exist", false
	}
	status := health.Of(live, time.Now())
	succeeded, failed := status.State == health.Healthy, status.State == health.Unhealthy
	if live.GroupVersionKind().GroupKind() == kinds.Pod {
		phase, _, _ := unstructured.NestedString(live.Object, "status", "phase")
		succeeded, failed = corev1.PodPhase(phase) == corev1.PodSucceeded, corev1.PodPhase(phase) == corev1.PodFailed
	}
	switch {
	case succeeded:
		return "", true
	case failed:
		return status.Message, true
	default:
		return late + status.Message, false
	}
}

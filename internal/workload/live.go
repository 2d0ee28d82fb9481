package workload

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/kinds"
)

// IsMostlyUp reports whether at least nine tenths of a workload's pods are up. In a large one, some are always down.
func IsMostlyUp(live *unstructured.Unstructured) bool {
	count := func(part, field string, unset int64) int64 {
		if n, found, _ := unstructured.NestedInt64(live.Object, part, field); found {
			return n
		}
		return unset
	}
	var up, wanted int64
	switch kind := live.GroupVersionKind().GroupKind(); kind {
	case kinds.DaemonSet:
		up, wanted = count("status", "numberAvailable", 0), count("status", "desiredNumberScheduled", 0)
	case kinds.StatefulSet, etcd:
		up, wanted = count("status", "readyReplicas", 0), count("spec", "replicas", 1)
	case kinds.Deployment, kinds.ReplicaSet:
		up, wanted = count("status", "availableReplicas", 0), count("spec", "replicas", 1)
	default:
		if IsOperated(kind) {
			up, wanted = count("status", "availableReplicas", 0), count("spec", "replicas", 1)*count("spec", "shards", 1)
		}
	}
	return wanted > 0 && up*10 >= wanted*9
}

// LastSuccess returns when a CronJob last succeeded, or else was created. Each run that fails dates its status anew,
// so only this tells for how long it has been failing. It is zero for other kinds.
func LastSuccess(live *unstructured.Unstructured) time.Time {
	var cronJob batchv1.CronJob
	if live.GroupVersionKind().GroupKind() != kinds.CronJob || kinds.Unmarshal(live, &cronJob) != nil {
		return time.Time{}
	}
	return cmp.Or(cronJob.Status.LastSuccessfulTime, &cronJob.CreationTimestamp).Time
}

// TemplateSince returns a time since which a workload's pod template has not changed, or zero if it does not say.
func TemplateSince(live *unstructured.Unstructured) time.Time {
	if live.GetGeneration() == 1 {
		return live.GetCreationTimestamp().Time
	}
	var deployment appsv1.Deployment
	if live.GroupVersionKind().GroupKind() != kinds.Deployment || kinds.Unmarshal(live, &deployment) != nil {
		return time.Time{}
	}
	for _, c := range deployment.Status.Conditions {
		// The controller updates this condition for each rollout, but not for scaling.
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "NewReplicaSetAvailable" {
			return c.LastUpdateTime.Time
		}
	}
	return time.Time{}
}

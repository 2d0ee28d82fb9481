package workload

import (
	"cmp"
	"time"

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
	switch live.GroupVersionKind().GroupKind() {
	case kinds.DaemonSet:
		up, wanted = count("status", "numberAvailable", 0), count("status", "desiredNumberScheduled", 0)
	case kinds.StatefulSet:
		up, wanted = count("status", "readyReplicas", 0), count("spec", "replicas", 1)
	case kinds.Deployment, kinds.ReplicaSet:
		up, wanted = count("status", "availableReplicas", 0), count("spec", "replicas", 1)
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

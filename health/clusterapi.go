package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The severities that Cluster API's v1beta1 gives a False condition. Other APIs have adopted them.
const (
	severityError = "Error"
	severityInfo  = "Info"
)

// clusterAPIObject reads Cluster API's kinds in v1beta1 and v1beta2.
type clusterAPIObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Paused bool `json:"paused"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64                 `json:"observedGeneration"`
		Phase              string                `json:"phase"`
		Conditions         []clusterAPICondition `json:"conditions"`
		// These are in v1beta1 only, where they mean a failure that no retry cures.
		FailureReason  string `json:"failureReason"`
		FailureMessage string `json:"failureMessage"`
		// In v1beta2, a MachinePool has its conditions only here.
		Deprecated struct {
			V1Beta1 struct {
				Conditions []clusterAPICondition `json:"conditions"`
			} `json:"v1beta1"`
		} `json:"deprecated"`
	} `json:"status"`
}

type clusterAPICondition struct {
	metav1.Condition `json:",inline"`
	Severity         string `json:"severity"`
}

// clusterAPI judges a kind by the first of the summaries that it has. They are the conditions that sum the kind up, in
// v1beta2 and then in v1beta1.
func clusterAPI(summaries ...string) Assessor {
	return timed(func(c *clusterAPIObject, now time.Time) Status {
		_, annotated := c.Annotations["cluster.x-k8s.io/paused"]
		summary, topology := c.first(summaries...), c.first("TopologyReconciled")
		switch {
		case c.Spec.Paused, annotated, c.first("Paused").Status == metav1.ConditionTrue:
			return is(Suspended, "Paused", "is paused")
		case c.Status.FailureReason != "", c.Status.FailureMessage != "", c.Status.Phase == "Failed":
			return is(Unhealthy, cmp.Or(c.Status.FailureReason, "Failed"), "has failed: %s", cmp.Or(c.Status.FailureMessage, c.Status.FailureReason, "no reason is given"))
		case topology.Status == metav1.ConditionFalse && strings.HasSuffix(topology.Reason, "ReconcileFailed"):
			// Its other reasons are steps of an upgrade.
			return condition(topology.Condition).means(Unhealthy)
		case max(c.Status.ObservedGeneration, summary.ObservedGeneration) < c.Generation:
			return notObserved(c.Generation)
		}
		status := c.summedUp(summary, now)
		for _, typ := range []string{"RollingOut", "ScalingUp", "ScalingDown", "Remediating", "Updating"} {
			if activity := condition(c.first(typ).Condition); activity.isTrue() {
				status = worstOf(status, activity.means(Progressing))
			}
		}
		return status
	})
}

func (c *clusterAPIObject) first(types ...string) clusterAPICondition {
	for _, list := range [][]clusterAPICondition{c.Status.Conditions, c.Status.Deprecated.V1Beta1.Conditions} {
		for _, typ := range types {
			if i := slices.IndexFunc(list, func(c clusterAPICondition) bool { return c.Type == typ }); i >= 0 {
				return list[i]
			}
		}
	}
	return clusterAPICondition{}
}

func (c *clusterAPIObject) summedUp(summary clusterAPICondition, now time.Time) Status {
	switch cond := condition(summary.Condition); {
	case cond.absent(), cond.isTrue():
		return cond.decides("Cluster API")
	case summary.Severity == severityError:
		return cond.means(Unhealthy)
	case summary.Severity == severityInfo, c.Status.Phase == "Pending", c.Status.Phase == "Provisioning":
		return cond.means(Progressing)
	case cond.isFalse():
		return cond.means(Unhealthy).afterPatience(now)
	default:
		return cond.means(Unknown)
	}
}

package inventory

import (
	"context"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Budget is a PodDisruptionBudget that selects at least one pod, or in files a workload that would have some.
type Budget struct {
	Ref
	Pods []*Pod
	// Manifests are the workloads that it selects in files that lack their pods. It then has no Pods.
	Manifests []*Workload
	// Ready counts the healthy ones among Pods, and Missing those that their workloads have yet to create.
	Ready, Missing int
	// Field is spec.minAvailable or spec.maxUnavailable.
	Field string
	// Expected, Desired and Allowed are those of its status. If that is behind its spec, they are worked out from its pods.
	Expected, Desired, Allowed int
	// LetsUnreadyGo is set if it allows the eviction of any pod that is not ready.
	LetsUnreadyGo bool
	// Condition is its DisruptionAllowed, and may be empty.
	Condition metav1.Condition
}

func (r *reader) readBudgets(ctx context.Context) error {
	return each(ctx, r, &policyv1.PodDisruptionBudgetList{}, func(pdb *policyv1.PodDisruptionBudget) error {
		selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
		if err != nil {
			return nil //nolint:nilerr // The API server passes over such a budget too.
		}
		pods, err := r.podsOf(ctx, pdb.Namespace, selector)
		var manifests []*Workload
		if len(pods) == 0 {
			manifests = r.manifestsOf(pdb.Namespace, selector)
		}
		if len(pods)+len(manifests) > 0 {
			budget := newBudget(pdb, pods, manifests)
			r.keep(len(pdb.Name) + 32*len(pods))
			r.cluster.Budgets = append(r.cluster.Budgets, budget)
			for _, pod := range pods {
				pod.Budgets = append(pod.Budgets, budget)
			}
		}
		return err
	}, r.scope())
}

func newBudget(pdb *policyv1.PodDisruptionBudget, pods []*Pod, manifests []*Workload) *Budget {
	b := &Budget{
		Ref: Ref{"PodDisruptionBudget", pdb.Namespace, pdb.Name}, Pods: pods, Manifests: manifests, Field: "spec.minAvailable",
		Expected: int(pdb.Status.ExpectedPods), Desired: int(pdb.Status.DesiredHealthy), Allowed: int(pdb.Status.DisruptionsAllowed),
		LetsUnreadyGo: ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow,
	}
	if pdb.Spec.MaxUnavailable != nil {
		b.Field = "spec.maxUnavailable"
	}
	for _, c := range pdb.Status.Conditions {
		if c.Type == policyv1.DisruptionAllowedCondition {
			b.Condition = metav1.Condition{Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
		}
	}
	staying := b.count()
	hasStatus := len(pods) > 0 && (b.Expected > 0 || b.Condition.Reason != "")
	if !hasStatus || pdb.Status.ObservedGeneration < pdb.Generation && b.Condition.Reason != policyv1.SyncFailedReason {
		b.estimate(pdb.Spec)
	} else if countsPods(pdb.Spec) {
		// The status also counts pods that have ended, and not those that are about to be created.
		b.Expected = max(min(b.Expected, len(pods)), staying+b.Missing)
	}
	return b
}

// count sets Ready and Missing, and returns the number of pods that are not terminating.
func (b *Budget) count() (staying int) {
	selected, stayingOf := map[*Workload]int{}, map[*Workload]int{}
	for _, pod := range b.Pods {
		if selected[pod.Workload]++; !pod.Terminating {
			stayingOf[pod.Workload]++
			staying++
		}
		if pod.IsHealthy() {
			b.Ready++
		}
	}
	for _, w := range b.Manifests {
		b.Missing += w.Replicas
	}
	for w, count := range selected {
		// A budget that selects only some of a workload's pods may not select the next.
		if count == len(w.Pods) {
			b.Missing += max(w.Replicas-stayingOf[w], 0)
		}
	}
	return staying
}

// countsPods reports whether the budget expects the pods that exist. Any other asks their controllers for a scale.
func countsPods(spec policyv1.PodDisruptionBudgetSpec) bool {
	return spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int
}

var withoutScale = []string{kinds.Pod.Kind, kinds.Job.Kind, kinds.CronJob.Kind, kinds.DaemonSet.Kind}

// estimate takes the pods that exist or are missing for all that are expected.
func (b *Budget) estimate(spec policyv1.PodDisruptionBudgetSpec) {
	var ready int
	b.Expected, b.Allowed, b.Condition = b.Missing, 0, metav1.Condition{}
	for _, pod := range b.Pods {
		if !pod.Terminating && (countsPods(spec) || !slices.Contains(withoutScale, pod.Workload.Kind)) {
			if b.Expected++; pod.Ready {
				ready++
			}
		}
	}
	if spec.MinAvailable == nil && spec.MaxUnavailable == nil {
		b.Expected, b.Desired = 0, 0
		return
	}
	// A value that is not valid counts as zero.
	if b.Desired, _ = intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, b.Expected, true); spec.MaxUnavailable != nil {
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, b.Expected, true)
		b.Desired = max(b.Expected-unavailable, 0)
	}
	b.Allowed = max(ready-b.Desired, 0)
}

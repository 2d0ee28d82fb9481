package managedresource

import (
	"context"
	"fmt"
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// Some owners want such a budget, and Gardener ends a blocked drain after two hours.
var drainBlocked = rule{
	ID: "drain-blocked", Default: gate.Warn, Concurrent: true,
	Description: "A PodDisruptionBudget newly allows no eviction, or two of them newly cover one pod",
	Check:       checkDrainBlocked,
}

var (
	budgetKind = schema.GroupKind{Group: policyv1.GroupName, Kind: "PodDisruptionBudget"}
	// drainedKinds have pods that a drain evicts, and a scale against which a budget counts.
	drainedKinds = []schema.GroupKind{kinds.Deployment, kinds.StatefulSet, kinds.ReplicaSet}
)

func checkDrainBlocked(ctx context.Context, u *update) []gate.Finding {
	name := func(namespace string) string {
		return fmt.Sprintf("the disruption budgets in namespace %q", text.Shorten(namespace))
	}
	namespaces := u.Desired().Namespaces(append(slices.Clip(drainedKinds), budgetKind, desired.Autoscaler)...)
	findings, gap := checkEach(ctx, u, namespaces, name, func(namespace string) ([]gate.Finding, error) { return newBlocksIn(ctx, u, namespace) })
	return append(findings, gap...)
}

func newBlocksIn(ctx context.Context, u *update, namespace string) (findings []gate.Finding, _ error) {
	d := u.Desired()
	changesBudget := slices.ContainsFunc(d.Changed(budgetKind, desired.Autoscaler), func(ref managedresources.Ref) bool { return ref.Namespace == namespace })
	if !changesBudget && !changesLabelsOrScale(d, namespace) {
		return nil, nil
	}
	objects, err := d.After.List(ctx, budgetKind, namespace)
	budgets := budgetsIn(objects)
	if plan.IsUnexpected(err) || len(budgets) == 0 {
		return nil, err
	}
	// The payload alone clears most updates, unless a budget changes, which may cover somebody else's pods too.
	own := drained(d.After.OwnWorkloads(namespace))
	if blocks, err := blocksOf(ctx, u, d.After, budgets, own); len(blocks) == 0 && err == nil && !slices.ContainsFunc(budgets, func(b budget) bool { return d.Changes(b.ref) }) {
		return nil, nil
	}

	var blocks [2][]gate.Finding
	for i, state := range []*desired.State{d.Before, d.After} {
		objects, _ := state.List(ctx, budgetKind, namespace) // The same read has been made above.
		workloads, err := state.Workloads(ctx, namespace)
		if !plan.IsUnexpected(err) {
			blocks[i], err = blocksOf(ctx, u, state, budgetsIn(objects), drained(workloads))
		}
		if err != nil {
			return nil, err
		}
	}
	known := map[[2]string]bool{}
	for _, block := range blocks[0] {
		known[[2]string{block.Object, block.Field}] = true
	}
	return slices.DeleteFunc(blocks[1], func(block gate.Finding) bool { return known[[2]string{block.Object, block.Field}] }), nil
}

func changesLabelsOrScale(d *desired.Update, namespace string) bool {
	return slices.ContainsFunc(d.Changed(drainedKinds...), func(ref managedresources.Ref) bool {
		old, updated := d.Before.FromPayload(ref), d.After.FromPayload(ref)
		if ref.Namespace != namespace || !old.Exists() || !updated.Exists() {
			return ref.Namespace == namespace
		}
		had, _ := desired.DeclaredReplicas(old.Unstructured)
		has, _ := desired.DeclaredReplicas(updated.Unstructured)
		return had != has || !maps.Equal(d.Before.Workload(old).PodLabels, d.After.Workload(updated).PodLabels)
	})
}

func drained(workloads []desired.Workload) []desired.Workload {
	return slices.DeleteFunc(workloads, func(w desired.Workload) bool { return !slices.Contains(drainedKinds, w.Ref().GroupKind()) })
}

type budget struct {
	ref      managedresources.Ref
	spec     policyv1.PodDisruptionBudgetSpec
	selector labels.Selector
}

// budgetsIn leaves out those that are not valid.
func budgetsIn(objects []desired.Object) (budgets []budget) {
	for _, obj := range objects {
		var typed policyv1.PodDisruptionBudget
		if kinds.Unmarshal(obj.Unstructured, &typed) != nil {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(typed.Spec.Selector); err == nil {
			budgets = append(budgets, budget{obj.Ref(), typed.Spec, selector})
		}
	}
	return budgets
}

// blocksOf returns all that blocks a drain while every pod is healthy. Object and Field tell the findings apart.
func blocksOf(ctx context.Context, u *update, state *desired.State, budgets []budget, workloads []desired.Workload) (blocks []gate.Finding, _ error) {
	covering := map[managedresources.Ref][]managedresources.Ref{}
	for _, b := range budgets {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		selected := desired.Selected(workloads, b.selector)
		var pods int64
		for _, w := range selected {
			count, err := fewestPods(ctx, state, w)
			if plan.IsUnexpected(err) {
				return nil, err
			}
			if pods += count; count > 0 {
				covering[w.Ref()] = append(covering[w.Ref()], b.ref)
			}
		}
		if field := b.forbidsAll(int(pods)); field != "" && pods > 0 {
			blocks = append(blocks, gate.Finding{Object: key(b.ref), Field: field, Message: fmt.Sprintf(
				"after this update, %s of %s allows no eviction of the pods of %s, so their nodes cannot be drained.",
				field, describe(u.New, b.ref), describeUsers(u, selected))})
		}
	}
	for _, w := range workloads {
		if refs := covering[w.Ref()]; len(refs) > 1 {
			blocks = append(blocks, gate.Finding{Object: objectOfFinding(u, w.Object, refs[0]), Message: fmt.Sprintf(
				"after this update, %s cover the pods of %s, and the API server evicts no pod that has more than one budget.",
				describeAll(u.New, refs), describeUser(u, w.Object))})
		}
	}
	return blocks, nil
}

func fewestPods(ctx context.Context, state *desired.State, w desired.Workload) (int64, error) {
	replicas, err := state.Replicas(ctx, w.Object)
	if w.MayBeScaledUp() && replicas.Least == 1 {
		return 2, err
	}
	return replicas.Least, err
}

// forbidsAll returns the field by which the budget allows no eviction among that many healthy pods, if any.
func (b budget) forbidsAll(pods int) string {
	if allowed, err := intstr.GetScaledValueFromIntOrPercent(b.spec.MaxUnavailable, pods, true); err == nil && allowed <= 0 {
		return "spec.maxUnavailable"
	}
	if required, err := intstr.GetScaledValueFromIntOrPercent(b.spec.MinAvailable, pods, true); err == nil && required >= pods {
		return "spec.minAvailable"
	}
	return ""
}

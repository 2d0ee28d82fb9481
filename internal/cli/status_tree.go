package cli

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/status"
)

// statusNode is a condition, or one of the workloads or checks behind it.
type statusNode struct {
	Name    string       `json:"name"`
	State   health.State `json:"state"`
	Message string       `json:"message"`
	Checks  []statusNode `json:"checks,omitempty"`
}

func nodesOf(conditions []gardencorev1beta1.Condition, results []health.Result) []statusNode {
	var nodes []statusNode
	for _, c := range conditions {
		node := statusNode{Name: string(c.Type), State: status.StateOf(c), Message: c.Message}
		if i := slices.IndexFunc(results, func(r health.Result) bool { return r.ConditionType == c.Type }); i >= 0 {
			for _, outcome := range results[i].Outcomes {
				node.Checks = append(node.Checks, statusNode{Name: outcome.Name, State: outcome.State, Message: outcome.Message})
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// withoutHealthyChecks shortens a tree, so that a watch has room for the cause.
func withoutHealthyChecks(nodes []statusNode) []statusNode {
	nodes = slices.Clone(nodes)
	for i := range nodes {
		nodes[i].Checks = slices.DeleteFunc(slices.Clone(nodes[i].Checks), func(check statusNode) bool { return check.State == health.Healthy })
	}
	return nodes
}

func addNodes(tree *table, nodes []statusNode, indent string) {
	for i, node := range nodes {
		branch, below := "├─", "│ "
		if i == len(nodes)-1 {
			branch, below = "└─", "  "
		}
		if len(node.Checks) > 0 {
			node.Message = "" // It would only repeat theirs.
		}
		tree.addIndented(indent+branch+" ", node.Name, string(node.State), node.Message)
		addNodes(tree, node.Checks, indent+below+" ")
	}
}

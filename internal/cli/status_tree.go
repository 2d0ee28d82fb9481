package cli

import (
	"context"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
)

// statusNode is a condition, or one of the workloads or checks behind it.
type statusNode struct {
	Name    string       `json:"name"`
	State   health.State `json:"state"`
	Message string       `json:"message"`
	Checks  []statusNode `json:"checks,omitempty"`
}

// showOne computes the object's status anew, as the server would.
func (c *statusCommand) showOne(ctx context.Context, kind *guard.Kind, key client.ObjectKey) ([]statusRow, error) {
	obj := kind.New()
	if err := c.conn.Get(ctx, key, obj); err != nil {
		return nil, err
	}
	report := kind.Explain(ctx, c.env, obj)
	row := c.rowOf(ctx, kind, obj)
	row.Conditions = nodesOf(report.Conditions, report.Results)

	if c.asJSON {
		return []statusRow{row}, printJSON(c.options, row)
	}
	paint := c.painter()
	fmt.Fprintf(c.Out, "%s %q: %s", row.Kind, row.Namespace+"/"+row.Name, paint(string(row.State)))
	if !row.Since.IsZero() {
		fmt.Fprintf(c.Out, " for %s", c.age(row.Since))
	}
	fmt.Fprintln(c.Out)
	tree := newTable()
	addNodes(tree, row.Conditions, "")
	tree.print(c.Out, paint)
	if row.Why != "" {
		fmt.Fprintln(c.Out, map[bool]string{true: "Held by", false: "Not held:"}[row.Held], text.OneLine(row.Why))
	}
	return []statusRow{row}, nil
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

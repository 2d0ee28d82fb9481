package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
)

// showList goes by what the server has written, so that it takes one request per kind.
func (c *statusCommand) showList(ctx context.Context) ([]statusRow, error) {
	rows, found := []statusRow{}, false
	for _, kind := range registry.Guarded {
		if c.kind != nil && c.kind != kind {
			continue
		}
		objects, err := guard.List(ctx, c.conn, kind.NewList(), client.InNamespace(c.key.Namespace), client.MatchingLabelsSelector{Selector: c.selector})
		if found = found || err == nil; err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, obj := range objects {
			rows = append(rows, c.rowOf(ctx, kind, obj))
		}
	}
	if c.kind == nil {
		paused, hasPolicy, err := c.pauseRows(ctx, c.key.Namespace)
		if err != nil {
			return nil, err
		}
		if found = found || hasPolicy; c.selector.Empty() {
			rows = append(rows, paused...)
		} else if len(paused) > 0 {
			c.notef("-l leaves out the objects whose remediation is paused")
		}
	}
	if !found {
		return nil, fmt.Errorf("the cluster has no %s or HealthGatePolicy", nameGuarded("%[1]ss", ", "))
	}
	slices.SortFunc(rows, worstFirst)
	if c.asJSON {
		return rows, printJSON(c.options, rows)
	}
	c.printTable(rows)
	return rows, nil
}

func worstFirst(a, b statusRow) int {
	rank := map[bool]int{true: 0, false: 1}
	return cmp.Or(worseFirst(a.State, b.State), cmp.Compare(rank[a.Held], rank[b.Held]),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func worseFirst(a, b health.State) int {
	switch {
	case health.Worse(a, b) != a:
		return 1
	case health.Worse(b, a) != b:
		return -1
	default:
		return 0
	}
}

func (c *statusCommand) printTable(rows []statusRow) {
	if len(rows) == 0 {
		fmt.Fprintln(c.ErrOut, "Nothing found.")
		return
	}
	hasShoots, table := slices.ContainsFunc(rows, func(row statusRow) bool { return row.Version != "" }), newTable()
	add := func(common []string, version, seed, next, why string) {
		if hasShoots {
			common = append(common, cmp.Or(version, "-"), cmp.Or(seed, "-"), cmp.Or(next, "-"))
		}
		table.add(append(common, why)...)
	}
	add([]string{"NAMESPACE", "OBJECT", "STATE", "SINCE", "HELD"}, "VERSION", "SEED", "NEXT-MINOR", "WHY")
	for _, row := range rows {
		held := map[bool]string{true: "yes", false: "no"}[row.Held]
		next := cmp.Or(row.NextMinor, &guard.NextMinor{})
		answer := string(next.Ready)
		if next.Ready == guard.Yes && !next.Inspected {
			answer += " (no pre-flight)"
		}
		add([]string{row.Namespace, row.Kind + "/" + row.Name, string(row.State), c.age(row.Since), held}, row.Version, row.Seed, answer, reasonsOf(row, next))
	}
	table.print(c.Out, c.painter())
}

// reasonsOf puts the reason against the next minor after that for ill health, unless that one holds the upgrade.
func reasonsOf(row statusRow, next *guard.NextMinor) string {
	if row.Held || row.Why == "" || next.Why == "" {
		return cmp.Or(row.Why, next.Why)
	}
	return row.Why + "; " + next.Why
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
)

type statusCommand struct {
	*options
	allNamespaces bool
	conn          *connection
	env           *guard.Env
}

func newStatusCommand(o *options) *cobra.Command {
	c := &statusCommand{options: o}
	cmd := &cobra.Command{
		Use:     "status [KIND | KIND/NAME] [-A]",
		Short:   "List ManagedResources, Shoots and paused remediation, the worst first, or show one in full",
		Example: "  kubectl healthgate status -A\n  kubectl healthgate status shoots -n garden-demo\n  kubectl healthgate status mr/addon -n shoot--demo--a",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), strings.Join(args, "")) },
	}
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "List the objects of all namespaces")
	return cmd
}

func (c *statusCommand) run(ctx context.Context, arg string) (err error) {
	if c.conn, err = c.connect(); err != nil {
		return err
	}
	cluster, err := c.conn.cluster()
	if err != nil {
		return err
	}
	policy, err := c.loadPolicy(ctx, "", c.conn)
	if err != nil {
		return err
	}
	c.env = &guard.Env{Cluster: cluster, Policy: policy, Now: c.now}

	var (
		kind *guard.Kind
		name string
	)
	if arg != "" {
		resource, rest, named := strings.Cut(arg, "/")
		if named && (rest == "" || c.allNamespaces) {
			return errors.New("name one object as KIND/NAME, without -A")
		}
		if kind, err = c.guardedKind(resource); err != nil {
			return err
		}
		name = rest
	}

	var rows []statusRow
	if name != "" {
		rows, err = c.showOne(ctx, kind, client.ObjectKey{Namespace: c.conn.namespace, Name: name})
	} else {
		rows, err = c.showList(ctx, kind)
	}
	if err == nil && slices.ContainsFunc(rows, func(row statusRow) bool { return row.State == health.Unhealthy }) {
		return errNegative
	}
	return err
}

// showList goes by what the server has written, so that it takes one request per kind. If only is nil, it lists all
// kinds and the pauses.
func (c *statusCommand) showList(ctx context.Context, only *guard.Kind) ([]statusRow, error) {
	scope := client.InNamespace(c.conn.namespace)
	if c.allNamespaces {
		scope = ""
	}
	rows, found := []statusRow{}, false
	for _, kind := range registry.Guarded {
		if only != nil && only != kind {
			continue
		}
		objects, err := guard.List(ctx, c.conn, kind.NewList(), scope)
		if found = found || err == nil; err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, obj := range objects {
			rows = append(rows, c.rowOf(ctx, kind, obj))
		}
	}
	if only == nil {
		paused, hasPolicy, err := c.pauseRows(ctx, string(scope))
		if err != nil {
			return nil, err
		}
		rows, found = append(rows, paused...), found || hasPolicy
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
	table := newTable("NAMESPACE", "OBJECT", "STATE", "SINCE", "HELD", "WHY")
	for _, row := range rows {
		held := map[bool]string{true: "yes", false: "no"}[row.Held]
		table.add(row.Namespace, row.Kind+"/"+row.Name, string(row.State), c.age(row.Since), held, row.Why)
	}
	table.print(c.Out, c.painter())
}

// age words how long ago something began.
func (o *options) age(since time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return duration.HumanDuration(o.now.Sub(since))
}

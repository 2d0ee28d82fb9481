package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/live"
)

type healthCommand struct {
	*options
	files  []string
	policy string
}

func newHealthCommand(o *options) *cobra.Command {
	c := &healthCommand{options: o}
	cmd := &cobra.Command{
		Use:     "health (KIND/NAME... | -f FILE)",
		Short:   "Show the health of objects, and what is wrong with them",
		Example: "  kubectl healthgate health deployment/api mr/addon -n shoot--demo--a\n  kubectl get deployments -o yaml | kubectl healthgate health -f -",
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	cmd.Flags().StringArrayVarP(&c.files, "filename", "f", nil, "File, folder or - with objects and their status")
	cmd.Flags().StringVar(&c.policy, "policy", "", "File with a HealthGatePolicy whose customHealth to use instead of the cluster's")
	return cmd
}

type healthRow struct {
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Namespace  string       `json:"namespace"`
	Name       string       `json:"name"`
	State      health.State `json:"state"`
	Reason     string       `json:"reason"`
	Message    string       `json:"message"`
	age        string
}

func (c *healthCommand) row(obj *unstructured.Unstructured, status health.Status) healthRow {
	return healthRow{obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName(), status.State, status.Reason, status.Message, c.age(status.Since)}
}

func (c *healthCommand) run(ctx context.Context, args []string) error {
	var (
		rows []healthRow
		err  error
	)
	switch {
	case (len(args) == 0) == (len(c.files) == 0):
		return errors.New("name the objects either as KIND/NAME or with -f")
	case len(args) > 0:
		rows, err = c.fromCluster(ctx, args)
	default:
		rows, err = c.fromFiles(ctx)
	}
	if err != nil {
		return err
	}
	if err := c.print(rows); err != nil {
		return err
	}
	if slices.ContainsFunc(rows, func(row healthRow) bool { return row.State == health.Unhealthy }) {
		return errNegative
	}
	return nil
}

func (c *healthCommand) fromFiles(ctx context.Context) ([]healthRow, error) {
	objects, err := c.readObjects(c.files...)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s: there is no object", strings.Join(c.files, ", "))
	}
	policy, err := c.loadPolicy(ctx, c.policy, nil)
	if err != nil {
		return nil, err
	}
	rows := make([]healthRow, len(objects))
	// The snapshot gives objects a namespace or takes it away, and the rows show them as they are in the files.
	copies := make([]files.Object, len(objects))
	for i, obj := range objects {
		copies[i] = obj
		copies[i].Unstructured = obj.DeepCopy()
	}
	snapshot := files.New(copies, "", nil)
	for i, obj := range objects {
		rows[i] = c.row(obj.Unstructured, health.WithPods(ctx, snapshot, obj.Unstructured, policy.Assess(obj.Unstructured, c.now)))
	}
	return rows, nil
}

func (c *healthCommand) fromCluster(ctx context.Context, args []string) ([]healthRow, error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	policy, err := c.loadPolicy(ctx, c.policy, conn)
	if err != nil {
		return nil, err
	}
	pods, err := live.NewTarget(conn.config)
	if err != nil {
		return nil, err
	}
	var rows []healthRow
	for _, arg := range args {
		obj, err := c.resolve(conn, arg)
		if err != nil {
			return nil, err
		}
		switch err := conn.Get(ctx, client.ObjectKeyFromObject(obj), obj); {
		case apierrors.IsNotFound(err):
			rows = append(rows, c.row(obj, health.Status{State: health.Unhealthy, Reason: "Missing", Message: "does not exist"}))
		case err != nil:
			return nil, err
		default:
			rows = append(rows, c.row(obj, health.WithPods(ctx, pods.Reader(), obj, policy.Assess(obj, c.now))))
		}
	}
	return rows, nil
}

func (c *healthCommand) print(rows []healthRow) error {
	if c.asJSON {
		return printJSON(c.options, rows)
	}
	table := newTable("NAMESPACE", "OBJECT", "STATE", "SINCE", "MESSAGE")
	for _, row := range rows {
		table.add(row.Namespace, row.Kind+"/"+row.Name, string(row.State), row.age, row.Message)
	}
	table.print(c.Out, c.painter())
	return nil
}

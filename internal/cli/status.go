package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/policy"
)

type statusCommand struct {
	*options
	allNamespaces      bool
	labels, policyFile string

	conn    client.Reader
	cluster guard.Cluster
	// kind is nil for all kinds. key has no name for a list, and no namespace for all of them.
	kind     *guard.Kind
	key      client.ObjectKey
	selector labels.Selector
	// otherPolicy is that of --policy, or nil.
	otherPolicy *policy.Policy

	// env belongs to one look at the cluster.
	env *guard.Env
}

func newStatusCommand(o *options) *cobra.Command {
	c := &statusCommand{options: o}
	cmd := &cobra.Command{
		Use:   "status [KIND | KIND/NAME] [-A] [-l SELECTOR] [--watch]",
		Short: "List ManagedResources, Shoots and paused remediation, the worst first, or show one with the cause of its state",
		Example: "  kubectl healthgate status -A --watch\n  kubectl healthgate status shoots -n garden-demo -l stage=live --policy policy.yaml\n" +
			"  kubectl healthgate status mr/addon -n shoot--demo--a",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.prepare(cmd.Context(), strings.Join(args, "")); err != nil {
				return err
			}
			return o.present(cmd, c.show)
		},
	}
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "List the objects of all namespaces")
	cmd.Flags().StringVarP(&c.labels, "selector", "l", "", "List only the ManagedResources and Shoots with these labels, as for kubectl")
	cmd.Flags().StringVar(&c.policyFile, "policy", "", "File with a HealthGatePolicy to use instead of the cluster's")
	addWatchFlag(cmd)
	return cmd
}

// prepare does what a watch needs only once.
func (c *statusCommand) prepare(ctx context.Context, arg string) (err error) {
	resource, name, named := strings.Cut(arg, "/")
	if named && (name == "" || c.allNamespaces || c.labels != "") {
		return errors.New("name one object as KIND/NAME, without -A or -l")
	}
	if c.selector, err = labels.Parse(c.labels); err != nil {
		return fmt.Errorf("--selector %q: %w", c.labels, err)
	}
	if c.policyFile != "" {
		if c.otherPolicy, err = c.loadPolicy(ctx, c.policyFile, nil); err != nil {
			return err
		}
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	if c.conn, c.key.Name = conn, name; !c.allNamespaces {
		c.key.Namespace = conn.namespace
	}
	if arg != "" {
		if c.kind, err = c.guardedKind(resource); err != nil {
			return err
		}
	}
	c.cluster, err = conn.cluster()
	return err
}

// show is a view.
func (c *statusCommand) show(ctx context.Context, o *options) (err error) {
	look := *c
	look.options = o
	if look.env, err = look.currentEnv(ctx); err != nil {
		return err
	}
	var rows []statusRow
	if c.key.Name != "" {
		rows, err = look.showOne(ctx)
	} else {
		rows, err = look.showList(ctx)
	}
	if err == nil && slices.ContainsFunc(rows, func(row statusRow) bool { return row.State == health.Unhealthy }) {
		return errNegative
	}
	return err
}

// currentEnv keeps the cluster's evidence on releases under --policy too.
func (c *statusCommand) currentEnv(ctx context.Context) (*guard.Env, error) {
	cluster := &sharedReads{Cluster: c.cluster}
	current, err := c.loadPolicy(ctx, "", c.conn)
	if err != nil || c.otherPolicy == nil {
		return &guard.Env{Cluster: cluster, Policy: current, Now: c.now}, err
	}
	other := *c.otherPolicy
	other.Records, other.Versions, other.Garden = current.Records, current.Versions, current.Garden
	sameHealth := equality.Semantic.DeepEqual(other.Checks, current.Checks) && equality.Semantic.DeepEqual(other.CustomHealth, current.CustomHealth)
	if c.key.Name == "" && !sameHealth {
		c.notef("a list goes by the conditions that the server has written, so the file's checks and customHealth count only for status KIND/NAME")
	}
	return &guard.Env{Cluster: cluster, Policy: &other, Now: c.now, OtherPolicy: true}, nil
}

package cli

import (
	"context"
	"fmt"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/managedresources"
)

type deleteCommand struct {
	*options
	keepObjects, wait bool
	timeout           time.Duration
}

func newDeleteCommand(o *options) *cobra.Command {
	c := &deleteCommand{options: o}
	cmd := &cobra.Command{
		Use:   "delete [mr/]NAME",
		Short: "Delete a ManagedResource and its Secrets",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().BoolVar(&c.keepObjects, "keep-objects", false, "Leave its objects in the target cluster")
	cmd.Flags().BoolVar(&c.wait, "wait", false, "Wait until it is gone")
	addTimeoutFlag(cmd, &c.timeout)
	return cmd
}

func (c *deleteCommand) run(ctx context.Context, arg string) error {
	name, err := managedResourceName(arg)
	if err != nil {
		return err
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	key, result := client.ObjectKey{Namespace: conn.namespace, Name: name}, actionResult{Namespace: conn.namespace, Name: name, Result: "deleting"}
	stored, err := lookup.Get[resourcesv1alpha1.ManagedResource](ctx, conn, key.Namespace, name)
	if err != nil {
		return err
	}
	if writer := rollback.WriterOf(ctx, conn, stored); writer != nil {
		fmt.Fprintln(c.ErrOut, "Warning:", gardenersOwn(stored, writer))
	}
	if stored == nil {
		result.Result = "absent"
	}
	if c.keepObjects {
		if err := managedresources.SetKeepObjects(ctx, conn, key, true); err != nil {
			return err
		}
	}
	if err := managedresources.Delete(ctx, conn, key); err != nil {
		return err
	}
	wait := c.wait && stored != nil
	if err := c.say(result, !wait); err != nil || !wait {
		return err
	}
	return c.await(ctx, conn, name, forDeleted, c.timeout)
}

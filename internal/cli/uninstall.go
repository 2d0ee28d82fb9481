package cli

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/spf13/cobra"

	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/uninstall"
)

type uninstallCommand struct {
	*options
	roles roles.Set
}

func newUninstallCommand(o *options) *cobra.Command {
	c := &uninstallCommand{options: o}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Turn healthgate off, and remove its webhooks, pauses, conditions and annotations",
		Long: "Turn healthgate off, and remove its webhooks, pauses, conditions and annotations. It needs no running server, and can be repeated.\n\n" +
			"The Deployment, its rights and the policy stay, and so does the record for \"report\", which goes with the chart.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	cmd.Flags().Var(&c.roles, "roles", "Clean only the objects of these roles, with commas. The policy is turned off, and the webhooks go, for all")
	return cmd
}

func (c *uninstallCommand) run(ctx context.Context) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	changes := []uninstall.Change{}
	err = uninstall.Run(ctx, conn, c.roles, func(change uninstall.Change) {
		if changes = append(changes, change); !c.asJSON {
			fmt.Fprintf(c.Out, "%s %q: %s\n", change.Kind, path.Join(change.Namespace, change.Name), change.Result)
		}
	})
	if c.asJSON {
		return errors.Join(err, printJSON(c.options, changes))
	}
	if err == nil {
		fmt.Fprintln(c.Out, `healthgate is off and has left nothing behind. It stays off, also if it is installed again, until the policy's mode is changed.`)
	}
	return err
}

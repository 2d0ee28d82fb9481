package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/healthgate/healthgate/internal/version"
)

func newVersionCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if o.asJSON {
				return printJSON(o, map[string]string{"version": version.Get()})
			}
			_, err := fmt.Fprintln(o.Out, version.Line())
			return err
		},
	}
}

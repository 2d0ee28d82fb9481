// Package cli holds the commands of kubectl healthgate, and renders their results for terminals and scripts.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/healthgate/healthgate/internal/version"
)

const (
	exitFine     = 0
	exitNegative = 1
	exitBadInput = 2
)

// errNegative ends a command that has printed a denial or ill health.
var errNegative = errors.New("denied or unhealthy")

// Run carries out a command line, and returns its exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := &cobra.Command{
		Use:           "kubectl-healthgate",
		Short:         "Check rollouts and health in a Gardener landscape",
		Long:          "Check rollouts and health in a Gardener landscape.\n\nExit codes: 0 fine, 1 denied or unhealthy, 2 bad input or no connection.",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl healthgate"},
		Version:       version.Line(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	shared := newOptions(root, streams)
	root.AddCommand(newCheckCommand(shared), newHealthCommand(shared), newOverrideCommand(shared), newStatusCommand(shared),
		newApplyCommand(shared), newDiffCommand(shared), newWaitCommand(shared), newDeleteCommand(shared), newReleasesCommand(shared),
		newUninstallCommand(shared), newVersionCommand(shared), newHistoryCommand(shared), newRollbackCommand(shared), newReportCommand(shared),
		newPreflightCommand(shared))
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetArgs(args)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	addCompletion(root, shared)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitFine
	case errors.Is(err, errNegative):
		return exitNegative
	default:
		fmt.Fprintln(streams.ErrOut, "error:", err)
		return exitBadInput
	}
}

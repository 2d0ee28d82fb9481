package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

const forHealthy, forDeleted = "healthy", "deleted"

func newWaitCommand(o *options) *cobra.Command {
	var (
		goal    string
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "wait [mr/]NAME [--for=healthy|deleted]",
		Short: "Wait until a ManagedResource is healthy and rolled out, or gone",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if goal != forHealthy && goal != forDeleted {
				return fmt.Errorf("--for %q is neither healthy nor deleted", goal)
			}
			name, err := managedResourceName(args[0])
			if err != nil {
				return err
			}
			conn, err := o.connect()
			if err != nil {
				return err
			}
			return o.await(cmd.Context(), conn, name, goal, timeout)
		},
	}
	cmd.Flags().StringVar(&goal, "for", forHealthy, "healthy or deleted")
	addTimeoutFlag(cmd, &timeout)
	return cmd
}

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", 5*time.Minute, "How long to wait")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *timeout <= 0 {
			return errors.New("--timeout must be more than 0")
		}
		return nil
	}
}

func (o *options) await(ctx context.Context, conn *connection, name, goal string, timeout time.Duration) error {
	key := client.ObjectKey{Namespace: conn.namespace, Name: name}
	// This also fails at once if there is no connection, which the wait would sit out.
	shown, err := o.newProgress(ctx, conn, key, goal)
	if err != nil {
		return err
	}
	waitCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var showing sync.WaitGroup
	showing.Go(func() { wait.UntilWithContext(waitCtx, shown.refresh, 500*time.Millisecond) })
	var hooksUnseen error
	if goal == forDeleted {
		err = managedresources.WaitUntilDeleted(waitCtx, conn, key)
	} else if err = managedresources.WaitUntilHealthy(waitCtx, conn, key); err == nil {
		err = awaitHooks(waitCtx, shown.cluster, key)
		if _, failed := errors.AsType[*managedresources.WaitError](err); !failed {
			hooksUnseen, err = err, nil
		}
	}
	cancel()
	showing.Wait()
	shown.refresh(ctx)
	if hooksUnseen != nil {
		fmt.Fprintf(o.ErrOut, "Warning: the chart's hooks may still be running, since the target cannot be read (%s).\n", text.Cause(hooksUnseen))
	}

	result := actionResult{Namespace: key.Namespace, Name: name, Result: goal}
	if failure, ok := errors.AsType[*managedresources.WaitError](err); ok {
		result.Result, result.Message = "failed", failure.Error()
		for _, code := range failure.Codes() {
			result.Codes = append(result.Codes, string(code))
		}
	} else if err != nil {
		return err
	}
	return o.say(result, true)
}

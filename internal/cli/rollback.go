package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/internal/text"
)

// The results of a rollback.
const (
	rolledBack        = "rolled-back"
	rollbackUnchanged = "unchanged"
	rollbackDenied    = "denied"
	rollbackFailed    = "failed"
)

type rollbackCommand struct {
	*options
	// to is 0 for the last healthy revision.
	to      int
	wait    bool
	timeout time.Duration
}

func newRollbackCommand(o *options) *cobra.Command {
	c := &rollbackCommand{options: o}
	cmd := &cobra.Command{
		Use:     "rollback mr/NAME [--to REVISION] [--wait]",
		Short:   "Take a ManagedResource back to its last healthy payload",
		Example: "  kubectl healthgate rollback mr/addon -n shoot--demo--a --wait",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("to") && c.to < 1 {
				return fmt.Errorf("--to %d is no revision; they count from 1", c.to)
			}
			return c.run(cmd.Context(), args[0])
		},
	}
	cmd.Flags().IntVar(&c.to, "to", 0, `A revision that "history" lists (default the last healthy one)`)
	cmd.Flags().BoolVar(&c.wait, "wait", false, "Wait until it is healthy and rolled out")
	addTimeoutFlag(cmd, &c.timeout)
	return cmd
}

// rollbackResult is what the rollback of one ManagedResource prints as JSON.
type rollbackResult struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Result    string `json:"result"`
	// Revision is the one that it goes back to.
	Revision int    `json:"revision,omitempty"`
	Message  string `json:"message,omitempty"`
}

// fail sorts an error into a result.
func (r *rollbackResult) fail(err error) {
	if r.Result, r.Message = rollbackFailed, err.Error(); strings.Contains(r.Message, "denied the request") {
		r.Result = rollbackDenied
	}
}

// warningClient returns one that gives the API server's warnings to the handler.
func (c *connection) warningClient(handler rest.WarningHandler) (client.Client, error) {
	config := rest.CopyConfig(c.config)
	config.WarningHandler = handler
	return client.New(config, client.Options{Scheme: lookup.Scheme, Mapper: c.RESTMapper()})
}

func (c *rollbackCommand) run(ctx context.Context, arg string) error {
	name, err := managedResourceName(arg)
	if err != nil {
		return err
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	writer, err := conn.warningClient(warnings{options: c.options})
	if err != nil {
		return err
	}
	return c.rollBack(ctx, writer, client.ObjectKey{Namespace: conn.namespace, Name: name}, func() error {
		return c.await(ctx, conn, name, forHealthy, c.timeout)
	})
}

// rollBack calls await only for --wait.
func (c *rollbackCommand) rollBack(ctx context.Context, writer client.Client, key client.ObjectKey, await func() error) error {
	s, err := rollback.Read(ctx, writer, key)
	if err != nil {
		return err
	}
	seeHistory := fmt.Sprintf("kubectl healthgate history mr/%s -n %s", key.Name, key.Namespace)
	revision := s.History.LastHealthy()
	if c.to != 0 {
		if revision = s.History.Find(c.to); revision == nil {
			return fmt.Errorf("ManagedResource %q has no revision %d on record; list them with: %s", key, c.to, seeHistory)
		}
	}

	result := rollbackResult{Namespace: key.Namespace, Name: key.Name, Result: rolledBack}
	switch {
	case revision == nil:
		err = rollback.RefusalError("no earlier revision of its class is known to have been healthy. Name one with --to")
	case s.Has(revision):
		result.Result, result.Revision = rollbackUnchanged, revision.Number
	default:
		result.Revision, err = revision.Number, c.goBack(ctx, s, revision)
	}
	if err != nil {
		_, refused := errors.AsType[rollback.RefusalError](err)
		if result.fail(err); !refused && result.Result != rollbackDenied {
			return fmt.Errorf("ManagedResource %q: %w", key, err)
		}
	}

	switch {
	case c.asJSON && (err != nil || !c.wait):
		if err := printJSON(c.options, result); err != nil {
			return err
		}
	case c.asJSON: // As for apply, only the last step is printed.
	case result.Result == rollbackDenied:
		fmt.Fprintf(c.ErrOut, "error: ManagedResource %q: %s\n", key, result.Message)
	case result.Result == rollbackFailed:
		fmt.Fprintf(c.ErrOut, "error: ManagedResource %q: %s.\nSee: %s\n", key, text.OneLine(result.Message), seeHistory)
	case result.Result == rollbackUnchanged:
		fmt.Fprintf(c.Out, "ManagedResource %q has the payload of revision %d already\n", key, result.Revision)
	default:
		fmt.Fprintf(c.Out, "ManagedResource %q rolled back to revision %d\n", key, result.Revision)
	}
	if result.Message != "" {
		return errNegative
	}
	if !c.wait {
		return nil
	}
	if err = await(); err == nil || errors.Is(err, errNegative) {
		return err
	}
	// The wait has printed no result, and its error must not pass for the rollback's.
	if c.asJSON {
		err = errors.Join(err, printJSON(c.options, result))
	}
	return fmt.Errorf("ManagedResource %q has the payload of revision %d now, but could not be waited for: %w", key, result.Revision, err)
}

func (c *rollbackCommand) goBack(ctx context.Context, s *rollback.Subject, revision *history.Revision) error {
	target, err := s.Prepare(ctx, revision)
	if err != nil {
		return err
	}
	for _, warning := range s.Warnings(target) {
		fmt.Fprintln(c.ErrOut, "Warning:", warning)
	}
	if passed := passedOver(s.History, revision); c.to == 0 && len(passed) > 0 {
		fmt.Fprintf(c.ErrOut, "Warning: this also takes back %s %s. To go to another than the last healthy one, use --to\n",
			text.Plural(len(passed), "revision", "revisions"), text.List(passed))
	}
	return s.Apply(ctx, target)
}

// passedOver names the revisions between the last healthy and the current one, each with why it is not the target.
func passedOver(record *history.Record, lastHealthy *history.Revision) (passed []string) {
	for _, r := range record.Revisions[:len(record.Revisions)-1] {
		why := text.Word(outcomeName(r.Outcome))
		switch {
		case r.Number <= lastHealthy.Number:
			continue
		case r.Class != lastHealthy.Class:
			why = "another class"
		case r.Outcome == health.Healthy:
			why = "taken back before"
		}
		passed = append(passed, fmt.Sprintf("%d (%s)", r.Number, why))
	}
	return passed
}

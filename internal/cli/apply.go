package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

type applyCommand struct {
	*source
	dryRun      string
	wait, force bool
	timeout     time.Duration
}

func newApplyCommand(o *options) *cobra.Command {
	c := &applyCommand{}
	cmd := &cobra.Command{
		Use:   "apply [mr/]NAME (-f PATH | --chart CHART [--values FILE] [--set K=V])",
		Short: "Create or update a ManagedResource and its Secrets",
		Example: "  kubectl healthgate apply addon -f manifests/ --class seed -n shoot--demo--a --wait\n" +
			"  kubectl healthgate apply mr/dns --chart oci://registry.example/charts/dns:1.4.2 --chart-namespace dns --create-namespace -n shoot--demo--a",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	c.source = newSource(o, cmd)
	cmd.Flags().StringVar(&c.dryRun, "dry-run", "none", `"server" asks the gate and the API server, and writes nothing`)
	cmd.Flags().BoolVar(&c.wait, "wait", false, "Wait until it is healthy and rolled out")
	cmd.Flags().BoolVar(&c.force, "force", false, "Replace it even if it is one of Gardener's own")
	addTimeoutFlag(cmd, &c.timeout)
	return cmd
}

// actionResult is what apply, wait and delete print as JSON.
type actionResult struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Result    string   `json:"result"`
	DryRun    bool     `json:"dryRun,omitempty"`
	Message   string   `json:"message,omitempty"`
	Codes     []string `json:"codes,omitempty"`
}

// say prints a step in text. In JSON only the last step of a command is printed.
func (o *options) say(result actionResult, isLast bool) error {
	switch {
	case o.asJSON && isLast:
		if err := printJSON(o, result); err != nil {
			return err
		}
	case o.asJSON:
	case result.Message != "":
		fmt.Fprintln(o.ErrOut, "error:", result.Message)
	default:
		fmt.Fprintf(o.Out, "ManagedResource %q %s%s\n", result.Namespace+"/"+result.Name, result.Result, map[bool]string{true: " (server dry run)"}[result.DryRun])
	}
	if result.Message != "" {
		return errNegative
	}
	return nil
}

func (c *applyCommand) run(ctx context.Context, arg string) error {
	dryRun := c.dryRun == "server"
	if !dryRun && c.dryRun != "none" || dryRun && c.wait {
		return errors.New("--dry-run must be server or none, and server does not go with --wait")
	}
	p, err := c.propose(ctx, arg)
	if err != nil {
		return err
	}
	name := p.ManagedResource.Name
	if owner := rollback.WriterOf(ctx, p.conn, p.stored); owner != nil && !c.force {
		return fmt.Errorf("%s. Add --force to replace it anyway", gardenersOwn(p.stored, owner))
	}
	result := actionResult{Namespace: p.conn.namespace, Name: name, DryRun: dryRun}

	writer, err := p.conn.warningClient(warnings{c.options, dryRun})
	if err != nil {
		return err
	}
	if dryRun {
		writer = client.NewDryRunClient(writer)
		// The webhook cannot see Secrets that were never written, so the same engine gives its verdict here.
		env, err := c.env(ctx, p)
		if err != nil {
			return err
		}
		verdict := managedresource.Kind.Review(env, p.stored, p.Over(p.stored)).Judge(ctx)
		for _, line := range verdict.Lines(gate.Warn) {
			fmt.Fprintln(c.ErrOut, "Warning:", line)
		}
		if !verdict.Allowed() {
			result.Result, result.Message = "denied", verdict.Denial()
			return c.say(result, true)
		}
	}

	outcome, err := managedresources.Apply(ctx, writer, p.Bundle)
	switch {
	case err == nil:
		result.Result = string(outcome)
	case dryRun && strings.Contains(err.Error(), "denied the request: "+string(v1alpha1.RuleSecretMissing)):
		result.Result = "allowed"
	case strings.Contains(err.Error(), "denied the request"):
		result.Result, result.Message = "denied", err.Error()
		return c.say(result, true)
	default:
		return err
	}
	if err := c.say(result, !c.wait); err != nil || !c.wait {
		return err
	}
	return c.await(ctx, p.conn, name, forHealthy, c.timeout)
}

func gardenersOwn(mr client.Object, writer *rollback.Writer) string {
	return fmt.Sprintf("ManagedResource %q is Gardener's own (%s), so the cluster may depend on its objects, and Gardener will restore it",
		client.ObjectKeyFromObject(mr), writer.Sign)
}

// warnings shows the API server's, but in a dry run not the one that the dry run itself causes.
type warnings struct {
	*options
	dryRun bool
}

func (w warnings) HandleWarningHeader(_ int, _, warning string) {
	if !w.dryRun || !strings.HasPrefix(warning, string(v1alpha1.RuleSecretMissing)) {
		fmt.Fprintln(w.ErrOut, "Warning:", text.OneLine(warning))
	}
}

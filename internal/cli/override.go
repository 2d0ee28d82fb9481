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
)

type overrideCommand struct {
	*options
	period time.Duration
	reason string
	lift   bool
}

func newOverrideCommand(o *options) *cobra.Command {
	c := &overrideCommand{options: o}
	cmd := &cobra.Command{
		Use:     "override KIND/NAME (--for DURATION --reason TEXT | --lift)",
		Short:   "Make every rule only warn about one ManagedResource or Shoot, for a while",
		Example: `  kubectl healthgate override mr/addon -n shoot--demo--a --for 1h --reason "incident 42"`,
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().DurationVar(&c.period, "for", time.Hour, "How long the override holds, at most 24h")
	cmd.Flags().StringVar(&c.reason, "reason", "", "Why, for whoever reads the warnings and Events")
	cmd.Flags().BoolVar(&c.lift, "lift", false, "End the override now")
	cmd.MarkFlagsMutuallyExclusive("lift", "for")
	cmd.MarkFlagsMutuallyExclusive("lift", "reason")
	return cmd
}

type overrideResult struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Until     string `json:"until"`
	Reason    string `json:"reason"`
}

func (c *overrideCommand) run(ctx context.Context, arg string) error {
	if c.period <= 0 || c.period > v1alpha1.MaxOverride {
		return fmt.Errorf("--for must be more than 0 and at most 24h, not %s", c.period)
	}
	if !c.lift && strings.TrimSpace(c.reason) == "" {
		return errors.New("say why with --reason")
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	obj, err := c.resolve(conn, arg)
	if err != nil {
		return err
	}
	kind, _, _ := strings.Cut(arg, "/")
	guarded, err := c.guardedKind(kind)
	if err != nil {
		return err
	}
	if c.lift {
		return c.liftFrom(ctx, conn, guarded, obj)
	}

	until := c.now.Add(c.period).UTC().Format(time.RFC3339)
	patch := client.MergeFrom(obj.DeepCopy())
	obj.SetAnnotations(map[string]string{v1alpha1.AnnotationOverrideUntil: until, v1alpha1.AnnotationOverrideReason: c.reason})
	if err := conn.Patch(ctx, obj, patch); err != nil {
		return err
	}
	if c.asJSON {
		return printJSON(c.options, overrideResult{obj.GetKind(), obj.GetNamespace(), obj.GetName(), until, c.reason})
	}
	fmt.Fprintf(c.Out, "%s %q: every rule only warns until %s\n", obj.GetKind(), obj.GetNamespace()+"/"+obj.GetName(), until)
	return nil
}

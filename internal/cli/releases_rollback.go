package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

type releasesRollbackCommand struct {
	*options
	yes bool
	// canAsk is set if there is a terminal to answer from.
	canAsk bool
	// heard are the API server's latest warnings. The requests are made one at a time.
	heard []string
}

func newReleasesRollbackCommand(o *options) *cobra.Command {
	c := &releasesRollbackCommand{options: o}
	cmd := &cobra.Command{
		Use:     "rollback NAME [--yes]",
		Short:   "Take every cluster that is broken on a release back to what it ran before",
		Example: "  kubectl healthgate releases rollback addon-3f9a1c07d2",
		Args:    oneReleaseName,
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask for a confirmation")
	return cmd
}

func (c *releasesRollbackCommand) run(ctx context.Context, name string) error {
	c.canAsk = printers.IsTerminal(c.In)
	conn, err := c.connect()
	if err != nil {
		return err
	}
	env := &guard.Env{Now: c.now}
	if env.Policy, err = c.loadPolicy(ctx, "", conn); err != nil {
		return err
	}
	if env.Cluster, err = conn.cluster(); err != nil {
		return err
	}
	writer, err := conn.warningClient(c)
	if err != nil {
		return err
	}
	return c.takeBack(ctx, env, writer, name)
}

// HandleWarningHeader keeps a warning until it can be shown with its object's name.
func (c *releasesRollbackCommand) HandleWarningHeader(_ int, _, warning string) {
	c.heard = append(c.heard, text.OneLine(warning))
}

// warningsOf returns the API server's warnings on the requests that a step makes.
func (c *releasesRollbackCommand) warningsOf(step func()) []string {
	c.heard = nil
	step()
	return c.heard
}

func (c *releasesRollbackCommand) takeBack(ctx context.Context, env *guard.Env, writer client.Client, name string) error {
	// The summary in the policy would not do, since it lists only a few of the clusters.
	release, err := lookup.Get[releasesv1alpha1.Release](ctx, writer, "", name)
	if release == nil {
		return cmp.Or(err, noSuchRelease(name))
	}
	record := *releases.RecordOf(release)
	var all, ready []*clusterRollback
	for _, took := range releases.StillFailing(record) {
		r := &clusterRollback{}
		heard := c.warningsOf(func() { r.plan(ctx, env, writer, record.ReleaseID, took) })
		if all = append(all, r); r.Result == "" {
			ready, r.warnings = append(ready, r), append(r.subject.Warnings(r.target), heard...)
		}
	}
	unreached, elsewhere := beyondReach(ctx, writer, record), onOtherSeeds(record, env.Policy.Releases)
	for _, note := range slices.Concat(unreached, elsewhere) {
		c.notef("%s", note)
	}
	if len(ready) > 0 {
		c.printRollbackPlan(record, all)
		if err := c.confirm(ctx, len(ready)); err != nil {
			return err
		}
	}

	results := []rollbackResult{}
	for _, r := range all {
		if r.Result == "" {
			for _, warning := range c.warningsOf(func() { r.carryOut(ctx) }) {
				if !slices.Contains(r.warnings, warning) {
					fmt.Fprintf(c.ErrOut, "Warning: %s: %s\n", r.object(), warning)
				}
			}
		}
		if results = append(results, r.rollbackResult); !c.asJSON {
			fmt.Fprintf(c.Out, "%s: %s\n", text.OneLine(r.object()), r.summary())
		}
	}
	if c.asJSON {
		if err := printJSON(c.options, results); err != nil {
			return err
		}
	} else if len(all) == 0 {
		fmt.Fprintf(c.Out, "Release %s lists no cluster here that is still broken on it.\n", name)
	}
	if len(unreached) > 0 || slices.ContainsFunc(results, func(r rollbackResult) bool { return r.Result != rolledBack && r.Result != rollbackSkipped }) {
		return errNegative
	}
	return nil
}

// printRollbackPlan writes beside the question, so that the output holds only results.
func (c *releasesRollbackCommand) printRollbackPlan(record v1alpha1.ReleaseRecord, all []*clusterRollback) {
	fmt.Fprintf(c.ErrOut, "Release %s, %s for %s:\n", record.Name, text.OneLine(releases.Describe(record)), text.OneLine(record.Workload))
	var warned []string
	objects, t := map[string][]string{}, newTable()
	for _, r := range all {
		t.addIndented("  ", r.object(), r.summary())
		for _, warning := range r.warnings {
			if objects[warning] = append(objects[warning], r.object()); len(objects[warning]) == 1 {
				warned = append(warned, warning)
			}
		}
	}
	t.print(c.ErrOut, func(cell string) string { return cell })
	for _, warning := range warned {
		fmt.Fprintf(c.ErrOut, "Warning: %s: %s\n", text.List(objects[warning]), warning)
	}
}

func (c *releasesRollbackCommand) confirm(ctx context.Context, count int) error {
	if c.yes {
		return nil
	}
	if !c.canAsk {
		return errors.New("there is no terminal to confirm this on, so nothing was changed; add --yes")
	}
	fmt.Fprintf(c.ErrOut, "Roll back %d %s? [y/N] ", count, text.Plural(count, "ManagedResource", "ManagedResources"))
	// A read from a terminal does not end with the context, which Ctrl-C cancels.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.In).ReadString('\n') // The end of the input is no consent.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(c.ErrOut)
	}
	fmt.Fprintln(c.ErrOut, "Nothing was changed.")
	return errNegative
}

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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/internal/text"
)

// rollbackSkipped is the result for a cluster that needs no rollback.
const rollbackSkipped = "skipped"

type releasesRollbackCommand struct {
	*options
	yes bool
	// canAsk is set if there is a terminal to answer from.
	canAsk bool
}

func newReleasesRollbackCommand(o *options) *cobra.Command {
	c := &releasesRollbackCommand{options: o}
	cmd := &cobra.Command{
		Use:     "rollback NAME [--yes]",
		Short:   "Take every cluster that is broken on a release back to what it ran before",
		Example: "  kubectl healthgate releases rollback addon-3f9a1c07d2",
		Args:    cobra.ExactArgs(1),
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
	writer, err := conn.warningClient(warnings{options: c.options})
	if err != nil {
		return err
	}
	return c.takeBack(ctx, env, writer, name)
}

// clusterRollback is what is to be done about one object, and then what has been. Its Result is empty until that is known.
type clusterRollback struct {
	rollbackResult
	subject *rollback.Subject
	target  rollback.Target
}

func (r *clusterRollback) object() string { return r.Namespace + "/" + r.Name }

func (c *releasesRollbackCommand) takeBack(ctx context.Context, env *guard.Env, writer client.Client, name string) error {
	// The summary in the policy would not do, since it lists only a few of the clusters.
	release, err := lookup.Get[releasesv1alpha1.Release](ctx, writer, "", name)
	if release == nil {
		return cmp.Or(err, fmt.Errorf("there is no release %q; list them with: kubectl healthgate releases", name))
	}
	record := *releases.RecordOf(release)
	var all, ready []*clusterRollback
	for _, took := range releases.StillFailing(record) {
		r := planRollback(ctx, env, writer, record.ReleaseID, took)
		if all = append(all, r); r.Result == "" {
			ready = append(ready, r)
		}
	}
	unreached := beyondReach(record, env.Policy.Releases)
	for _, note := range unreached {
		fmt.Fprintln(c.ErrOut, "note:", note)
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
			r.carryOut(ctx)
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

func planRollback(ctx context.Context, env *guard.Env, writer client.Client, id v1alpha1.ReleaseID, took v1alpha1.ReleaseRollout) *clusterRollback {
	r := &clusterRollback{}
	r.Namespace, r.Name, _ = strings.Cut(took.Object, "/")
	var err error
	switch {
	case !managedresource.Kind.HasRelease(id) && id.Kubernetes != "":
		err = errors.New("Gardener lets no Shoot go back to an earlier Kubernetes version. It needs a later one")
	case !managedresource.Kind.HasRelease(id):
		err = errors.New("a Shoot's machine image is its owner's to change, in the pools of its spec")
	default:
		if r.subject, err = rollback.Read(ctx, writer, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}); err == nil {
			r.target, err = r.subject.Before(ctx, env, id, took)
		}
	}
	switch {
	case apierrors.IsNotFound(err):
		r.Result, r.Message = rollbackSkipped, "it no longer exists"
	case errors.Is(err, rollback.ErrLeft):
		r.Result, r.Message = rollbackSkipped, err.Error()
	case err != nil:
		r.fail(err)
	default:
		r.Revision = r.target.Number
	}
	return r
}

// carryOut looks at the Secrets again, since the confirmation may have taken a while.
func (r *clusterRollback) carryOut(ctx context.Context) {
	target, err := r.subject.Prepare(ctx, r.target.Revision)
	if err == nil {
		err = r.subject.Apply(ctx, target)
	}
	if r.Result = rolledBack; err != nil {
		r.fail(err)
	}
}

func (r *clusterRollback) summary() string {
	switch r.Result {
	case "":
		summary := fmt.Sprintf("from revision %d back to %d", r.subject.History.Current().Number, r.Revision)
		if more := r.subject.History.Current().Number - r.Revision - 1; more > 0 {
			summary += fmt.Sprintf(", which takes back %d more %s", more, text.Plural(more, "rollout", "rollouts"))
		}
		return summary
	case rolledBack:
		return fmt.Sprint("rolled back to revision ", r.Revision)
	default:
		return r.Result + ": " + text.OneLine(r.Message)
	}
}

// printRollbackPlan writes beside the question, so that the output holds only results.
func (c *releasesRollbackCommand) printRollbackPlan(record v1alpha1.ReleaseRecord, all []*clusterRollback) {
	fmt.Fprintf(c.ErrOut, "Release %s, %s for %s:\n", record.Name, text.OneLine(releases.Describe(record)), text.OneLine(record.Workload))
	var warned []string
	objects, t := map[string][]string{}, newTable()
	for _, r := range all {
		if t.addIndented("  ", r.object(), r.summary()); r.Result != "" {
			continue
		}
		for _, warning := range r.subject.Warnings(r.target) {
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

// beyondReach tells of the failing clusters that the record counts, but does not list.
func beyondReach(record v1alpha1.ReleaseRecord, settings v1alpha1.Releases) (notes []string) {
	failed := func(counts *v1alpha1.ReleaseCounts) int {
		if counts == nil {
			return 0
		}
		return int(counts.Broken + counts.Crashing)
	}
	count := func(n int) string { return fmt.Sprint(n, text.Plural(n, " cluster", " clusters")) }
	own := record
	own.Shared = nil
	here := failed(releases.Judged(own, settings).Counts)
	if unlisted := int(record.Archive.Broken); unlisted > 0 {
		notes = append(notes, fmt.Sprintf("the release has broken %s that its record no longer lists. Find them with: kubectl healthgate status -A", count(unlisted)))
	}
	if record.Shared == nil {
		return notes
	}
	for _, seed := range record.Shared.Seeds {
		if n := failed(&seed.Counts); n > 0 {
			notes = append(notes, fmt.Sprintf("the release has failed in %s of seed %q, which cannot be reached from here. Run this command against that seed", count(n), seed.Name))
		}
	}
	if elsewhere := failed(record.Shared.Counts) - here; elsewhere > 0 && len(record.Shared.Seeds) == 0 {
		notes = append(notes, fmt.Sprintf("the release has failed in %s of other seeds, which cannot be reached from here. In the garden, \"kubectl healthgate releases\" names those seeds", count(elsewhere)))
	}
	return notes
}

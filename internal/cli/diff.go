package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

func newDiffCommand(o *options) *cobra.Command {
	var s *source
	cmd := &cobra.Command{
		Use:   "diff [mr/]NAME (-f PATH | --chart CHART [--values FILE] [--set K=V])",
		Short: "Show what apply would change, what would restart, and the gate's verdict",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return runDiff(cmd.Context(), s, args[0]) },
	}
	s = newSource(o, cmd)
	return cmd
}

type diffResult struct {
	Changes []objectChange `json:"changes"`
	checkResult
}

type objectChange struct {
	// Change is added, changed or removed.
	Change    string        `json:"change"`
	Kind      string        `json:"kind"`
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Restarts  bool          `json:"restarts"`
	Fields    []fieldChange `json:"fields,omitempty"`
	// MoreFields is set if Fields is cut short.
	MoreFields bool `json:"moreFields,omitempty"`
}

func runDiff(ctx context.Context, s *source, arg string) error {
	p, err := s.propose(ctx, arg)
	if err != nil {
		return err
	}
	if writer := rollback.WriterOf(ctx, p.conn, p.stored); writer != nil {
		s.note("this ManagedResource is Gardener's own (%s), so apply needs --force", writer.Sign)
	}
	env, err := s.env(ctx, p)
	if err != nil {
		return err
	}
	wanted := p.Over(p.stored)
	changes, restarted, err := managedresource.Preview(ctx, env, p.stored, wanted)
	if err != nil {
		return err
	}
	// The changes hold both payloads, so they are let go before the review reads its own.
	result := diffResult{Changes: []objectChange{}}
	var fields fieldLister
	for _, change := range changes {
		result.Changes = append(result.Changes, describe(change, slices.Contains(restarted, change.Ref()), &fields))
	}
	verdict := managedresource.Kind.Review(env, p.stored, wanted).Judge(ctx)
	result.checkResult = resultOf(verdict)

	if s.asJSON {
		return cmp.Or(printJSON(s.options, result), errorFor(verdict))
	}
	for _, change := range result.Changes {
		change.print(s.options)
	}
	if len(result.Changes) == 0 {
		fmt.Fprintln(s.Out, "No object changes.")
	}
	return s.printVerdict("ManagedResource", wanted, verdict)
}

func describe(change managedresources.Change, restarts bool, fields *fieldLister) objectChange {
	ref := change.Ref()
	described := objectChange{Change: "changed", Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Restarts: restarts}
	switch {
	case change.Old == nil:
		described.Change = "added"
	case change.New == nil:
		described.Change = "removed"
	default:
		described.Fields, described.MoreFields = fields.changedFields(change.Old.Unstructured, change.New.Unstructured)
	}
	return described
}

func (c objectChange) print(o *options) {
	name := c.Name
	if c.Namespace != "" {
		name = c.Namespace + "/" + name
	}
	fmt.Fprintf(o.Out, "%-7s %s %q%s\n", c.Change, text.OneLine(c.Kind), name, map[bool]string{true: ", whose pods would restart"}[c.Restarts])
	for _, field := range c.Fields {
		fmt.Fprintf(o.Out, "        %s: %s -> %s\n", text.OneLine(field.Field), cmp.Or(field.Old, "(none)"), cmp.Or(field.New, "(none)"))
	}
	if c.MoreFields {
		fmt.Fprintf(o.Out, "        and more fields, which are left out after %d MiB of changes\n", maxFieldBytes>>20)
	}
}

package cli

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cause"
	"github.com/healthgate/healthgate/internal/text"
)

// statusDetails are what is shown of one object, besides its row.
type statusDetails struct {
	Conditions []statusNode `json:"conditions,omitempty"`
	// ServerCannotRead and YouCannotRead hold the server's own conditions, where one side has read less than the other.
	ServerCannotRead []statusNode    `json:"serverCannotRead,omitempty"`
	YouCannotRead    []statusNode    `json:"youCannotRead,omitempty"`
	Causes           []cause.Cause   `json:"causes,omitempty"`
	LastRollout      *lastRollout    `json:"lastRollout,omitempty"`
	Releases         []releaseHere   `json:"releases,omitempty"`
	Overrides        []shownOverride `json:"overrides,omitempty"`
}

// showOne computes the object's status anew, as the server would, but with the user's rights.
func (c *statusCommand) showOne(ctx context.Context) ([]statusRow, error) {
	stored := c.kind.New()
	if err := c.conn.Get(ctx, c.key, stored); err != nil {
		return nil, err
	}
	fresh := stored.DeepCopyObject().(client.Object)
	report := c.kind.Explain(ctx, c.env, fresh)
	row := c.rowOf(ctx, c.kind, fresh)
	if row.Since.Equal(c.now.Truncate(time.Second)) {
		row.Since = time.Time{} // The server has not seen this state, so its start is not known.
	}
	row.Conditions = nodesOf(report.Conditions, report.Results)
	if !c.env.OtherPolicy {
		row.ServerCannotRead, row.YouCannotRead = compareSight(c.kind.Written(stored), report.Conditions)
	}
	if len(row.ServerCannotRead)+len(row.YouCannotRead) > 0 {
		row.heed(c.rowOf(ctx, c.kind, stored))
	}
	row.Causes = c.kind.Causes(ctx, c.env, stored, "")
	row.LastRollout, row.Releases, row.Overrides = lastRolloutOf(stored), c.releasesOf(ctx, stored), c.overridesOf(ctx, stored)

	if c.asJSON {
		return []statusRow{row}, printJSON(c.options, row)
	}
	c.printSummary(row)
	c.printSight(row)
	c.printCauses(row)
	c.printLastRollout(row.LastRollout)
	c.printReleasesHere(row.Releases)
	c.printOverrides(row.Overrides)
	return []statusRow{row}, nil
}

// heed takes in the server's row, where the two have not read the same. It is the server that denies, for what it sees.
func (row *statusRow) heed(servers statusRow) {
	if servers.State == health.Unhealthy && row.State != health.Unhealthy {
		row.State, row.Since, row.Why = servers.State, servers.Since, servers.Why
	}
	if row.Held = servers.Held; row.Held {
		row.Why = servers.Why
	}
}

func (c *statusCommand) printSummary(row statusRow) {
	paint := c.painter()
	fmt.Fprintf(c.Out, "%s %q: %s", row.Kind, row.Namespace+"/"+row.Name, paint(string(row.State)))
	if !row.Since.IsZero() {
		fmt.Fprint(c.Out, " ", c.lasting(row.Since))
	}
	switch {
	case row.Seed != "":
		fmt.Fprintf(c.Out, " (Kubernetes %s, seed %q)", text.Word(row.Version), row.Seed)
	case row.Version != "":
		fmt.Fprintf(c.Out, " (Kubernetes %s, on no seed)", text.Word(row.Version))
	}
	fmt.Fprintln(c.Out)
	tree, nodes := newTable(), row.Conditions
	if c.frame != nil {
		nodes = withoutHealthyChecks(nodes)
	}
	addNodes(tree, nodes, "")
	tree.print(c.Out, paint)
	if row.Why != "" {
		fmt.Fprintln(c.Out, map[bool]string{true: "Held by", false: "Not held:"}[row.Held], text.OneLine(row.Why))
	}
}

// printSection starts a paragraph, with a table of details under its heading.
func (o *options) printSection(heading string, details *table) {
	fmt.Fprintf(o.Out, "\n%s\n", text.OneLine(heading))
	details.print(o.Out, o.painter())
}

// detail adds a row to a section, unless it has no value.
func (t *table) detail(label, value string) {
	if value != "" {
		t.addIndented("  ", label, value)
	}
}

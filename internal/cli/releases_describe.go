package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

type describeCommand struct {
	*options
	conn    client.Reader
	cluster guard.Cluster
	name    string
}

func newDescribeCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "describe NAME [--watch]",
		Short:   "List the clusters that took a release by outcome, with the cause and what each ran before",
		Example: "  kubectl healthgate releases describe addon-3f9a1c07d2",
		Args:    oneReleaseName,
		RunE: func(cmd *cobra.Command, args []string) error {
			conn, err := o.connect()
			if err != nil {
				return err
			}
			cluster, err := conn.cluster()
			if err != nil {
				return err
			}
			return o.present(cmd, func(ctx context.Context, o *options) error {
				return (&describeCommand{o, conn, cluster, args[0]}).show(ctx)
			})
		},
	}
	addWatchFlag(cmd)
	return cmd
}

type releaseDescription struct {
	releaseRow
	// Clusters are this cluster's own rollouts, and Reported those that the seeds have told the garden of.
	Clusters []clusterRow  `json:"clusters"`
	Reported []reportedRow `json:"reported,omitempty"`
	// Gaps says what the two lists leave out.
	Gaps []string `json:"gaps"`
}

func (d *releaseDescription) noteGap(format string, args ...any) {
	d.Gaps = append(d.Gaps, fmt.Sprintf(format, args...))
}

func (c *describeCommand) show(ctx context.Context) error {
	current, record, isSummary, err := c.read(ctx)
	if err != nil {
		return err
	}
	d := &releaseDescription{releaseRow: releaseRows(current, *record)[0], Gaps: []string{}}
	switch archive := record.Archive; {
	case isSummary:
		d.noteGap("The Release could not be read, so this is the policy's summary, which lists a few broken clusters at most.")
	case archive.Unlisted > 0:
		d.noteGap("This is a sample: %d more rollouts had no room in the record, of which %d were proven and %d broken.", archive.Unlisted, archive.Proven, archive.Broken)
	case archive.Proven > 0:
		d.noteGap("%d more proven rollouts are only counted.", archive.Proven)
	}
	c.addClusters(ctx, d, &guard.Env{Cluster: c.cluster, Policy: current, Now: c.now}, record.Rollouts)
	if len(d.Seeds) > 0 {
		if err := c.addReported(ctx, d); err != nil {
			return err
		}
	} else if record.Shared != nil {
		d.noteGap("The verdict and the counts are those of all seeds, but only this seed's clusters are listed.")
	}

	if c.asJSON {
		err = printJSON(c.options, d)
	} else {
		c.print(d)
	}
	if err == nil && d.isHeld() {
		return errNegative
	}
	return err
}

// read returns the release's record, from its Release or else from the policy's status.
func (c *describeCommand) read(ctx context.Context) (_ *policy.Policy, _ *v1alpha1.ReleaseRecord, isSummary bool, _ error) {
	current, err := (&policy.Source{Reader: c.conn}).Current(ctx)
	if err != nil {
		return nil, nil, false, err
	}
	obj, err := lookup.Get[releasesv1alpha1.Release](ctx, c.conn, "", c.name)
	i := slices.IndexFunc(current.Records, func(r v1alpha1.ReleaseRecord) bool { return r.Name == c.name })
	switch {
	case obj != nil:
		return current, releases.RecordOf(obj), false, nil
	case i >= 0 && (err == nil || apierrors.IsForbidden(err)):
		// A record of format version 1 has no counts, and is whole.
		return current, &current.Records[i], current.Records[i].Counts != nil, nil
	case err != nil:
		return nil, nil, false, err
	default:
		return nil, nil, false, noSuchRelease(c.name)
	}
}

func (c *describeCommand) print(d *releaseDescription) {
	paint, t := c.painter(), newTable()
	fmt.Fprintf(c.Out, "Release %q: %s\n", d.Name, paint(text.OneLine(string(d.Verdict))))
	t.detail("Release", d.annotated())
	if d.Provider != "" {
		t.detail("For", fmt.Sprintf("Shoots on provider %q", d.Provider))
	} else {
		t.detail("For", fmt.Sprintf("%s of ManagedResource %q", d.Workload, d.ManagedResource))
	}
	if d.Blocked != nil {
		t.detail("Blocked", fmt.Sprintf("%q", d.Blocked.Reason))
	}
	if d.Cleared != nil {
		t.detail("Cleared", fmt.Sprintf("%s: %q", c.ago(d.Cleared.At.Time), d.Cleared.Reason))
	}
	t.print(c.Out, paint)
	fmt.Fprintf(c.Out, "\n%s\n", c.progressBar(d.ReleaseCounts))
	// These come first, since a watch cuts off the end of a long list.
	for _, gap := range d.Gaps {
		fmt.Fprintln(c.Out, text.OneLine(gap))
	}
	c.printClusters(d.Clusters)
	c.printReported(d)
}

// progressBar shows how the clusters that have taken a release divide among the outcomes. It needs no colours.
func (o *options) progressBar(counts v1alpha1.ReleaseCounts) string {
	const width = 30
	parts := []struct {
		outcome v1alpha1.RolloutOutcome
		count   int
		cell    string
	}{{v1alpha1.OutcomeProven, int(counts.Proven), "#"}, {v1alpha1.OutcomeBroken, int(counts.Broken), "x"}, {v1alpha1.OutcomePending, int(counts.Pending), "."}}
	total, largest := 0, 0
	for i, part := range parts {
		if total += max(part.count, 0); part.count > parts[largest].count {
			largest = i
		}
	}
	if total == 0 {
		return "[" + strings.Repeat(" ", width) + "] no cluster counts for or against it"
	}
	// One broken cluster among a thousand must show. The largest part makes up for the rounding.
	cells, rest := make([]int, len(parts)), width
	for i, part := range parts {
		if part.count > 0 {
			cells[i] = max(part.count*width/total, 1)
			rest -= cells[i]
		}
	}
	cells[largest] += rest
	var bar strings.Builder
	for i, part := range parts {
		bar.WriteString(o.paintAs(string(part.outcome), strings.Repeat(part.cell, cells[i])))
	}
	line := fmt.Sprintf("[%s] %d proven, %d broken, %d pending", &bar, counts.Proven, counts.Broken, counts.Pending)
	if counts.Crashing > 0 {
		line += fmt.Sprintf("; pods crash in %d not yet broken", counts.Crashing)
	}
	return line
}

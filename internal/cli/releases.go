package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

var errNoReason = errors.New("say why with --reason")

type releasesCommand struct {
	*options
	reason string
}

func newReleasesCommand(o *options) *cobra.Command {
	c := &releasesCommand{options: o}
	cmd := &cobra.Command{
		Use:   "releases",
		Short: "List the images, versions and configurations in flight, and how their rollouts went",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return c.list(cmd.Context()) },
	}
	clearCmd := &cobra.Command{
		Use:   "clear NAME --reason TEXT",
		Short: "Lift the verdict on a release",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return c.clear(cmd.Context(), args[0]) },
	}
	clearCmd.Flags().StringVar(&c.reason, "reason", "", "Why the release is not to blame")
	cmd.AddCommand(clearCmd, newBlockCommand(o), newUnblockCommand(o))
	return cmd
}

type releaseRow struct {
	Name string `json:"name"`
	v1alpha1.ReleaseID
	Fields  string                  `json:"fields,omitempty"`
	Verdict v1alpha1.ReleaseVerdict `json:"verdict"`
	v1alpha1.ReleaseCounts
	HeldIn  []v1alpha1.Segment  `json:"heldIn,omitempty"`
	With    []string            `json:"with,omitempty"`
	Cleared *v1alpha1.Clearance `json:"cleared,omitempty"`
	Blocked *v1alpha1.Block     `json:"blocked,omitempty"`

	description string
}

// releaseRows lists the records that matter most first.
func releaseRows(settings v1alpha1.Releases, stored ...v1alpha1.ReleaseRecord) []releaseRow {
	var records []*v1alpha1.ReleaseRecord
	for _, record := range stored {
		records = append(records, new(releases.Judged(record, settings)))
	}
	slices.SortFunc(records, releases.ByImportance)
	rows := []releaseRow{}
	for _, r := range records {
		rows = append(rows, releaseRow{r.Name, r.ReleaseID, r.Fields, r.Verdict, *r.Counts, r.HeldIn, r.With, r.Cleared, releases.BlockOf(settings, r.ReleaseID), releases.Describe(*r)})
	}
	return rows
}

func (c *releasesCommand) list(ctx context.Context) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	// Without a policy, an empty list would pass for good news.
	if err := conn.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &v1alpha1.HealthGatePolicy{}); err != nil {
		return err
	}
	current, err := c.currentPolicy(ctx, conn)
	if err != nil {
		return err
	}
	rows := releaseRows(current.Releases, current.Records...)
	if err := c.print(rows); err != nil {
		return err
	}
	if blocks := releases.Blocks(current.Releases); len(blocks) > 0 && !c.asJSON {
		fmt.Fprintln(c.Out)
		c.printBlocks(blocks)
	}
	if slices.ContainsFunc(rows, func(row releaseRow) bool { return releases.IsHeld(row.Verdict) }) {
		return errNegative
	}
	return nil
}

func (c *releasesCommand) print(rows []releaseRow) error {
	if c.asJSON {
		return printJSON(c.options, rows)
	}
	if len(rows) == 0 {
		fmt.Fprintln(c.Out, "No release is in flight.")
		return nil
	}
	t := newTable("NAME", "VERDICT", "PROVEN", "PENDING", "BROKEN", "FOR", "RELEASE")
	for _, row := range rows {
		var notes []string
		if len(row.HeldIn) > 0 {
			notes = append(notes, "held only for "+releases.DescribeSegments(row.HeldIn))
		}
		if len(row.With) > 0 {
			notes = append(notes, "held only together with "+text.List(row.With))
		}
		if row.Blocked != nil {
			notes = append(notes, "blocked")
		}
		if len(notes) > 0 {
			row.description += " (" + strings.Join(notes, "; ") + ")"
		}
		count := func(n int32) string { return strconv.Itoa(int(n)) }
		t.add(row.Name, string(row.Verdict), count(row.Proven), count(row.Pending), count(row.Broken), cmp.Or(row.Workload, "Shoots"), row.description)
	}
	t.print(c.Out, c.painter())
	return nil
}

func (c *releasesCommand) clear(ctx context.Context, name string) error {
	if strings.TrimSpace(c.reason) == "" {
		return errNoReason
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	current, err := c.currentPolicy(ctx, conn)
	if err != nil {
		return err
	}
	var record *v1alpha1.ReleaseRecord
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		obj, err := lookup.Get[releasesv1alpha1.Release](ctx, conn, "", name)
		if err != nil {
			return err
		} else if obj == nil {
			record, err = c.clearInPolicy(ctx, conn, name)
			return err
		}
		patch := client.MergeFrom(obj.DeepCopy())
		obj.Spec.Cleared = releases.ClearanceOf(*releases.RecordOf(obj), c.reason, c.now)
		err, record = conn.Patch(ctx, obj, patch), releases.RecordOf(obj)
		return err
	})
	if err != nil {
		return err
	}
	return c.print(releaseRows(current.Releases, *record))
}

// clearInPolicy is for a cluster whose server is of format version 1.
func (c *releasesCommand) clearInPolicy(ctx context.Context, conn client.Client, name string) (*v1alpha1.ReleaseRecord, error) {
	var stored v1alpha1.HealthGatePolicy
	if err := conn.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(stored.Status.Releases, func(record v1alpha1.ReleaseRecord) bool { return record.Name == name && record.Counts == nil })
	if i < 0 {
		return nil, fmt.Errorf("there is no release %q; list them with: kubectl healthgate releases", name)
	}
	patch := client.MergeFromWithOptions(stored.DeepCopy(), client.MergeFromWithOptimisticLock{})
	stored.Status.Releases[i].Cleared = releases.ClearanceOf(stored.Status.Releases[i], c.reason, c.now)
	record := stored.Status.Releases[i].DeepCopy()
	return record, conn.Status().Patch(ctx, &stored, patch)
}

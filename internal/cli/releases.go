package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/policy"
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			conn, err := o.connect()
			if err != nil {
				return err
			}
			return o.present(cmd, func(ctx context.Context, o *options) error { return (&releasesCommand{options: o}).list(ctx, conn) })
		},
	}
	addWatchFlag(cmd)
	cmd.AddCommand(newDescribeCommand(o))
	clearCmd := &cobra.Command{
		Use:   "clear NAME --reason TEXT",
		Short: "Lift the verdict on a release",
		Args:  oneReleaseName,
		RunE:  func(cmd *cobra.Command, args []string) error { return c.clear(cmd.Context(), args[0]) },
	}
	clearCmd.Flags().StringVar(&c.reason, "reason", "", "Why the release is not to blame")
	cmd.AddCommand(clearCmd, newBlockCommand(o), newUnblockCommand(o), newReleasesRollbackCommand(o))
	return cmd
}

// oneReleaseName checks the arguments of a command that takes a release, where others take KIND/NAME.
func oneReleaseName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || !strings.Contains(args[0], "/") {
		return cobra.ExactArgs(1)(cmd, args)
	}
	return fmt.Errorf(`%q is not a release's name, such as addon-3f9a1c07d2. "kubectl healthgate status KIND/NAME" lists an object's releases, and "kubectl healthgate releases" all`, args[0])
}

func noSuchRelease(name string) error {
	return fmt.Errorf("there is no release %q; list them with: kubectl healthgate releases", name)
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
	// Seeds is set in the garden.
	Seeds []v1alpha1.SeedEvidence `json:"seeds,omitempty"`

	description string
}

// releaseRows lists the records that matter most first.
func releaseRows(current *policy.Policy, stored ...v1alpha1.ReleaseRecord) []releaseRow {
	settings, ofGarden := current.Releases, v1alpha1.Releases{Blocked: current.Garden.Blocked}
	var records []*v1alpha1.ReleaseRecord
	for _, record := range stored {
		records = append(records, new(releases.Judged(record, settings)))
	}
	slices.SortFunc(records, releases.ByImportance)
	rows := []releaseRow{}
	for _, r := range records {
		row := releaseRow{
			Name: r.Name, ReleaseID: r.ReleaseID, Fields: r.Fields, Verdict: r.Verdict, ReleaseCounts: *r.Counts, HeldIn: r.HeldIn, With: r.With, Cleared: r.Cleared,
			Blocked: cmp.Or(releases.BlockOf(settings, r.ReleaseID), releases.BlockOf(ofGarden, r.ReleaseID)), description: releases.Describe(*r),
		}
		if r.Shared != nil {
			row.Seeds = r.Shared.Seeds
		}
		rows = append(rows, row)
	}
	return rows
}

// isHeld reports whether the release is denied anywhere for how it has fared.
func (row releaseRow) isHeld() bool {
	return releases.IsHeld(row.Verdict) || slices.ContainsFunc(row.Seeds, holdsOnItsOwn)
}

// annotated describes the release, with the limits of its hold.
func (row releaseRow) annotated() string {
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
	if len(notes) == 0 {
		return row.description
	}
	return row.description + " (" + strings.Join(notes, "; ") + ")"
}

func (c *releasesCommand) list(ctx context.Context, conn client.Reader) error {
	// Without a policy, an empty list would pass for good news.
	stored := &v1alpha1.HealthGatePolicy{}
	if err := conn.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, stored); err != nil {
		return err
	}
	current, err := c.currentPolicy(ctx, conn)
	if err != nil {
		return err
	}
	rows := releaseRows(current, current.Records...)
	if err := c.print(rows); err != nil {
		return err
	}
	if blocks := releases.Blocks(current.Releases); len(blocks) > 0 && !c.asJSON {
		fmt.Fprintln(c.Out)
		c.printBlocks("BLOCKED", blocks)
	}
	if err := c.printLandscape(ctx, conn, stored); err != nil {
		return err
	}
	c.printStages(current)
	if slices.ContainsFunc(rows, releaseRow.isHeld) {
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
		t.add(append(tallyCells(row.Name, row.Verdict, row.ReleaseCounts), cmp.Or(row.Workload, "Shoots"), row.annotated())...)
		addSeedRows(t, row)
	}
	t.print(c.Out, c.painter())
	return nil
}

func tallyCells(name string, verdict v1alpha1.ReleaseVerdict, counts v1alpha1.ReleaseCounts) []string {
	return []string{name, string(verdict), fmt.Sprint(counts.Proven), fmt.Sprint(counts.Pending), fmt.Sprint(counts.Broken)}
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
	// The seeds have yet to hear of it, so what they last reported would mislead.
	rows := releaseRows(current, *record)
	rows[0].Seeds = nil
	return c.print(rows)
}

// clearInPolicy is for a cluster whose server is of format version 1.
func (c *releasesCommand) clearInPolicy(ctx context.Context, conn client.Client, name string) (*v1alpha1.ReleaseRecord, error) {
	var stored v1alpha1.HealthGatePolicy
	if err := conn.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(stored.Status.Releases, func(record v1alpha1.ReleaseRecord) bool { return record.Name == name && record.Counts == nil })
	if i < 0 {
		return nil, noSuchRelease(name)
	}
	patch := client.MergeFromWithOptions(stored.DeepCopy(), client.MergeFromWithOptimisticLock{})
	stored.Status.Releases[i].Cleared = releases.ClearanceOf(stored.Status.Releases[i], c.reason, c.now)
	record := stored.Status.Releases[i].DeepCopy()
	return record, conn.Status().Patch(ctx, &stored, patch)
}

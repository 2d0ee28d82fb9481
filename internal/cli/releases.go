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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

type releasesCommand struct {
	*options
	reason string
}

func newReleasesCommand(o *options) *cobra.Command {
	c := &releasesCommand{options: o}
	cmd := &cobra.Command{
		Use:   "releases",
		Short: "List the images and versions in flight, and how their rollouts went",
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
	cmd.AddCommand(clearCmd)
	return cmd
}

type releaseRow struct {
	Name string `json:"name"`
	v1alpha1.ReleaseID
	releases.Summary
	Cleared *v1alpha1.Clearance `json:"cleared,omitempty"`
}

func (c *releasesCommand) list(ctx context.Context) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	var stored v1alpha1.HealthGatePolicy
	if err := conn.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored); err != nil {
		return err
	}
	rows := releaseRows(&stored)
	if err := c.print(rows); err != nil {
		return err
	}
	if slices.ContainsFunc(rows, func(row releaseRow) bool { return row.Verdict == v1alpha1.ReleaseBad }) {
		return errNegative
	}
	return nil
}

func releaseRows(stored *v1alpha1.HealthGatePolicy) []releaseRow {
	rows, settings := []releaseRow{}, policy.InForce(stored).Releases
	for _, record := range stored.Status.Releases {
		rows = append(rows, releaseRow{record.Name, record.ReleaseID, releases.Summarize(record, settings), record.Cleared})
	}
	return rows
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
		t.add(row.Name, string(row.Verdict), strconv.Itoa(row.Proven), strconv.Itoa(row.Pending), strconv.Itoa(row.Broken),
			cmp.Or(row.Workload, "Shoots"), cmp.Or(row.Image, "Kubernetes "+row.Kubernetes))
	}
	t.print(c.Out, c.painter())
	return nil
}

func (c *releasesCommand) clear(ctx context.Context, name string) error {
	if strings.TrimSpace(c.reason) == "" {
		return errors.New("say why with --reason")
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var stored v1alpha1.HealthGatePolicy
		if err := conn.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored); err != nil {
			return err
		}
		i := slices.IndexFunc(stored.Status.Releases, func(record v1alpha1.ReleaseRecord) bool { return record.Name == name })
		if i < 0 {
			return fmt.Errorf("there is no release %q; list them with: kubectl healthgate releases", name)
		}
		patch := client.MergeFromWithOptions(stored.DeepCopy(), client.MergeFromWithOptimisticLock{})
		clearance := &v1alpha1.Clearance{At: metav1.NewTime(c.now), Reason: c.reason}
		// This machine's clock may be behind the leader's.
		for _, r := range stored.Status.Releases[i].Rollouts {
			if r.BrokenAt.After(clearance.At.Time) {
				clearance.At = r.BrokenAt
			}
		}
		stored.Status.Releases[i].Cleared = clearance
		if err := conn.Status().Patch(ctx, &stored, patch); err != nil {
			return err
		}
		return c.print(releaseRows(&stored)[i : i+1])
	})
}

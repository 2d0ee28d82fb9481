package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

func holdsOnItsOwn(seed v1alpha1.SeedEvidence) bool {
	return releases.IsHeld(seed.Verdict) && !seed.SetAside
}

// addSeedRows shows under a release how it does on each seed.
func addSeedRows(t *table, row releaseRow) {
	for _, seed := range row.Seeds {
		t.addIndented("  ", append(tallyCells("on "+seed.Name, seed.Verdict, seed.Counts), "", seedNote(row, seed))...)
	}
}

func seedNote(row releaseRow, seed v1alpha1.SeedEvidence) string {
	switch {
	case seed.SetAside:
		return "(from an earlier report)"
	case holdsOnItsOwn(seed) && !releases.IsHeld(row.Verdict):
		return "(held on this seed)"
	default:
		return ""
	}
}

// printLandscape shows on a seed what the garden blocks, and in the garden the seeds' reports. Whatever leaves the list
// of releases incomplete is noted beside JSON too.
func (c *releasesCommand) printLandscape(ctx context.Context, conn client.Reader, stored *v1alpha1.HealthGatePolicy) error {
	for _, typ := range []string{v1alpha1.ConditionGardenConnected, v1alpha1.ConditionSeedReportsAccepted} {
		if condition := meta.FindStatusCondition(stored.Status.Conditions, typ); condition != nil && condition.Status == metav1.ConditionFalse {
			fmt.Fprintln(c.ErrOut, "note:", text.OneLine(condition.Message))
		}
	}
	if c.asJSON {
		return nil
	}
	if blocks := stored.Status.Garden.Blocked; blocks != nil {
		fmt.Fprintln(c.Out)
		c.printBlocks("BLOCKED IN THE GARDEN", *blocks)
	}
	if meta.FindStatusCondition(stored.Status.Conditions, v1alpha1.ConditionSeedReportsAccepted) == nil {
		return nil
	}
	return c.printReports(ctx, conn)
}

func (c *releasesCommand) printReports(ctx context.Context, conn client.Reader) error {
	// A garbled spec must not hide the other reports.
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("SeedReportList"))
	if err := conn.List(ctx, list); apierrors.IsForbidden(err) {
		fmt.Fprintln(c.ErrOut, "note: you may not list SeedReports, so their state is not shown")
		return nil
	} else if err != nil {
		return err
	}
	t := newTable("SEED", "REPORT", "MESSAGE")
	for i := range list.Items {
		var report releasesv1alpha1.SeedReport
		unstructured.RemoveNestedField(list.Items[i].Object, "spec")
		if err := kinds.Unmarshal(&list.Items[i], &report); err != nil {
			return err
		}
		accepted := cmp.Or(meta.FindStatusCondition(report.Status.Conditions, releasesv1alpha1.ConditionAccepted), &metav1.Condition{Reason: "Unread"})
		t.add(strings.TrimPrefix(report.Namespace, releasesv1alpha1.SeedNamespacePrefix), accepted.Reason, accepted.Message)
	}
	fmt.Fprintln(c.Out)
	t.print(c.Out, c.painter())
	return nil
}

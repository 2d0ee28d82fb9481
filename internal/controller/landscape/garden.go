package landscape

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

// garden is the garden's side of the exchange. A cluster on its own is a garden without reports.
type garden struct {
	*controller.Server
	// synced tells whether the watch of SeedReports has. It is nil until that has started.
	synced atomic.Pointer[func() bool]

	// reports are by namespace.
	reports map[string]*received
	// due is set if the verdicts may differ from those of the last merge, which was at merged.
	due    bool
	merged time.Time
}

// Receive implements releases.Exchange.
func (g *garden) Receive(ctx context.Context, ledger *releases.Ledger, current *policy.Policy, edited bool) error {
	if err := g.stopBeingASeed(ctx, ledger); err != nil {
		return err
	}
	if synced := g.synced.Load(); synced == nil || !(*synced)() {
		return nil
	}
	// A merge without one of the reports could lift a verdict that rests on it.
	if err := g.readReports(ctx); err != nil {
		return err
	}
	now, accepted := time.Now(), releases.Reports{}
	for namespace, r := range g.reports {
		if g.due = r.assess(now) || g.due; r.condition.Status == metav1.ConditionTrue {
			accepted[strings.TrimPrefix(namespace, releasesv1alpha1.SeedNamespacePrefix)] = &r.Spec
		}
	}
	if g.due || edited || now.Sub(g.merged) >= releases.LookEvery(&current.PolicySpec) {
		ledger.Merge(accepted, &current.PolicySpec, now)
		g.due, g.merged = false, now
	}
	return nil
}

// stopBeingASeed drops what a garden has said while this server had a --seed-name, since nothing would ever end it.
func (g *garden) stopBeingASeed(ctx context.Context, ledger *releases.Ledger) error {
	return editStatus(ctx, g.Server, func(stored *v1alpha1.HealthGatePolicy) {
		if meta.RemoveStatusCondition(&stored.Status.Conditions, v1alpha1.ConditionGardenConnected) || stored.Status.Garden != (v1alpha1.GardenSettings{}) {
			stored.Status.Garden = v1alpha1.GardenSettings{}
			ledger.Follow(nil, time.Now())
		}
	})
}

// readReports fetches those whose spec has changed.
func (g *garden) readReports(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(reportKind.GroupVersion().WithKind(reportKind.Kind + "List"))
	if err := g.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if g.reports == nil {
		g.reports = map[string]*received{}
	}
	gone := maps.Clone(g.reports)
	for i := range list.Items {
		listed := &list.Items[i]
		delete(gone, listed.Namespace)
		last := g.reports[listed.Namespace]
		if last != nil && last.UID == listed.UID && last.Generation >= listed.Generation {
			continue
		}
		report, garbled, err := getReport(ctx, g.Direct, client.ObjectKeyFromObject(listed))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the SeedReport in %q: %w", listed.Namespace, err)
		} else if err == nil {
			if seed, isSeed := seedIn(listed.Namespace); isSeed && garbled == nil {
				g.Preflights.Put(seed, report)
			}
			g.reports[listed.Namespace], g.due = receive(report, garbled, last), true
		}
	}
	for namespace := range gone {
		delete(g.reports, namespace)
		if seed, isSeed := seedIn(namespace); isSeed {
			g.Preflights.Forget(seed)
		}
		g.due = true
	}
	return nil
}

func seedIn(namespace string) (seed string, isSeed bool) {
	return strings.CutPrefix(namespace, releasesv1alpha1.SeedNamespacePrefix)
}

// Send implements releases.Exchange. It tells the seeds, and the operator, which reports count.
func (g *garden) Send(ctx context.Context, _ *releases.Ledger, _ *policy.Policy, _ []releases.Change) error {
	if g.merged.IsZero() {
		return nil
	}
	var errs []error
	var setAside []string
	counts := map[string]float64{reasonMerged: 0, reasonStale: 0, reasonGarbled: 0, reasonOversized: 0}
	for _, namespace := range slices.Sorted(maps.Keys(g.reports)) {
		r := g.reports[namespace]
		if r.condition.Reason == "" {
			continue // It came in a round that could not read all reports.
		}
		if counts[r.condition.Reason]++; r.condition.Status != metav1.ConditionTrue {
			setAside = append(setAside, fmt.Sprintf("%s (%s)", namespace, r.condition.Reason))
		}
		errs = append(errs, r.answer(ctx, g.Server))
	}
	for reason, count := range counts {
		metrics.SeedReports.WithLabelValues(reason).Set(count)
	}
	return errors.Join(errors.Join(errs...), editStatus(ctx, g.Server, func(stored *v1alpha1.HealthGatePolicy) {
		accepted := metav1.Condition{
			Type: v1alpha1.ConditionSeedReportsAccepted, ObservedGeneration: stored.Generation,
			Status: metav1.ConditionTrue, Reason: "AllMerged", Message: "The report of every seed that has sent one counts.",
		}
		if len(setAside) > 0 {
			accepted.Status, accepted.Reason = metav1.ConditionFalse, "SetAside"
			accepted.Message = fmt.Sprintf("The SeedReport does not count in %s. Its condition Accepted says why.", text.List(setAside))
		}
		if len(g.reports) == 0 {
			meta.RemoveStatusCondition(&stored.Status.Conditions, accepted.Type)
		} else {
			meta.SetStatusCondition(&stored.Status.Conditions, accepted)
		}
	}))
}

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/test/sandbox"
)

const shootsPerProject = 10

// gardenShoot numbers the Shoots of the full garden. A project's are on several seeds, and each seed's fifth is at risk.
func (b *bench) gardenShoot(i int) (key types.NamespacedName, seed string, atRisk bool) {
	return types.NamespacedName{Namespace: fmt.Sprint("garden-", i/shootsPerProject), Name: fmt.Sprint("s", i%shootsPerProject)},
		fmt.Sprint("s", i%b.seeds), i/b.seeds%5 == 0
}

func (b *bench) fullGarden(ctx context.Context) (err error) {
	s, err := b.start(ctx, "garden", gardenRole, (*sandbox.Sandbox).AddGardenAPIs)
	if err != nil {
		return err
	}
	defer s.Stop()
	results, atRisk := map[string][]preflight.Result{}, 0
	for i := range b.shoots {
		key, seed, risky := b.gardenShoot(i)
		if results[seed] = append(results[seed], resultFor(key, risky)); risky {
			atRisk++
		}
	}
	var reports []*releasesv1alpha1.SeedReport
	for seed := range results {
		reports = append(reports, reportOf(seed, results[seed]))
	}
	say("Making the reports of %d seeds, and %d Shoots", len(reports), b.shoots)
	stop, err := keepReports(ctx, s, reports...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	err = inParallel(ctx, 8, 0, b.shoots, func(ctx context.Context, i int) error {
		key, seed, _ := b.gardenShoot(i)
		return errors.Join(s.EnsureNamespace(ctx, key.Namespace), createShoot(ctx, s.Client, key.Namespace, key.Name, seed))
	})
	if err != nil {
		return err
	}
	if err := errors.Join(s.awaitHealthy(ctx, "Shoot", b.shoots), awaitConstraints(ctx, s, b.shoots-atRisk, atRisk), awaitReleases(ctx, s)); err != nil {
		return err
	}
	if err := b.restart(ctx, s, "garden_", "Shoot", b.shoots); err != nil {
		return err
	}
	if err := s.awaitMetric(ctx, 2*time.Minute, `healthgate_seed_reports{state="Merged"}`, len(reports)); err != nil {
		return err
	}
	// The seeds renew their reports in turn, so a short rest sees its share of that.
	return b.atRest(ctx, s, "garden_", min(b.idle, 75*time.Second))
}

// awaitReleases returns once the garden has drawn its verdicts from the reports.
func awaitReleases(ctx context.Context, s *cluster) error {
	return await(ctx, 2*time.Minute, func() error {
		var list releasesv1alpha1.ReleaseList
		if err := s.Client.List(ctx, &list, client.HasLabels{releasesv1alpha1.LabelShared}); err != nil || len(list.Items) != reportedReleases {
			return errors.Join(fmt.Errorf("the garden shares %d releases of %d", len(list.Items), reportedReleases), err)
		}
		return nil
	})
}

// awaitConstraints returns once the Shoots show what their seeds have reported.
func awaitConstraints(ctx context.Context, s *cluster, ready, atRisk int) error {
	return await(ctx, time.Minute+time.Duration(ready+atRisk)*time.Second/10, func() error {
		var list gardencorev1beta1.ShootList
		err := s.Client.List(ctx, &list)
		counts := map[gardencorev1beta1.ConditionStatus]int{}
		for i := range list.Items {
			counts[health.FindCondition(list.Items[i].Status.Constraints, v1alpha1.ConstraintUpgradeReady).Status]++
		}
		if counts[gardencorev1beta1.ConditionTrue] != ready || counts[gardencorev1beta1.ConditionFalse] != atRisk {
			time.Sleep(time.Duration(len(list.Items)) * time.Millisecond) // The list itself is costly.
			return errors.Join(fmt.Errorf("UpgradeReady should be True for %d and False for %d, and is %v", ready, atRisk, counts), err)
		}
		return err
	})
}

package sandbox

import (
	"context"
	"errors"
	"os"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/extensions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
)

// DemoShootNamespace is on the first seed, and holds the control plane of the Shoot of Landscape.AddShoot.
const DemoShootNamespace = "shoot--demo--a"

// AddShoot gives the first seed a shoot, which is then Seeds[0].Shoot, with two nodes in each pool. It returns that
// cluster's Shoot in DemoNamespace, with the status that gardenlet reports after a creation.
func (l *Landscape) AddShoot(ctx context.Context) (*gardencorev1beta1.Shoot, error) {
	seed, shoot := l.Seeds[0], fixture.ScheduledShoot(DemoNamespace, "a", SeedNames[0])
	if err := seed.AddBareShoot(ctx); err != nil {
		return nil, err
	}
	if err := seed.Shoot.AddWorkers(ctx); err != nil {
		return nil, err
	}
	for _, pool := range shoot.Spec.Provider.Workers {
		if err := seed.Shoot.AddNodes(ctx, pool.Name, pool.Name+"-1", pool.Name+"-2"); err != nil {
			return nil, err
		}
	}
	kubeconfig, err := os.ReadFile(seed.Shoot.Kubeconfig)
	if err := errors.Join(err, seed.EnsureNamespace(ctx, DemoShootNamespace), l.Garden.Client.Create(ctx, shoot)); err != nil {
		return nil, err
	}

	patch := client.MergeFrom(shoot.DeepCopy())
	shoot.Status.SeedName, shoot.Status.TechnicalID = shoot.Spec.SeedName, DemoShootNamespace
	shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, fixture.ShootConditions()
	shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeCreate, State: gardencorev1beta1.LastOperationStateSucceeded, Progress: 100, LastUpdateTime: metav1.Now(),
	}
	if err := errors.Join(l.Garden.Client.Status().Patch(ctx, shoot, patch), seed.SetShootKubeconfig(ctx, DemoShootNamespace, kubeconfig)); err != nil {
		return nil, err
	}
	return shoot, l.SyncCluster(ctx, shoot)
}

// SyncCluster copies the Shoot of AddShoot into its Cluster, as gardenlet does at the start of an operation.
func (l *Landscape) SyncCluster(ctx context.Context, shoot *gardencorev1beta1.Shoot) error {
	seed, _ := fixture.Seed(SeedNames[0])
	return extensions.SyncClusterResourceToSeed(ctx, l.Seeds[0].Client, DemoShootNamespace, shoot, fixture.CloudProfile(), seed)
}

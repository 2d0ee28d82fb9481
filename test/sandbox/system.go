package sandbox

import (
	"context"
	"errors"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	runtimesystem "github.com/gardener/gardener/pkg/component/garden/system/runtime"
	seedsystem "github.com/gardener/gardener/pkg/component/seed/system"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// addSeedSystem brings what gardenlet puts on a seed before any extension, as far as the chart relies on it.
func (s *Sandbox) addSeedSystem(ctx context.Context) error {
	return s.addSystem(ctx, seedsystem.ManagedResourceName, seedsystem.New(s.Client, v1beta1constants.GardenNamespace, seedsystem.Values{ManagePriorityClasses: true}))
}

// addRuntimeSystem does the same for gardener-operator and its runtime cluster.
func (s *Sandbox) addRuntimeSystem(ctx context.Context) error {
	return s.addSystem(ctx, runtimesystem.ManagedResourceName, runtimesystem.New(s.Client, v1beta1constants.GardenNamespace))
}

func (s *Sandbox) addSystem(ctx context.Context, managedResource string, priorityClasses component.Deployer) error {
	if s.resourceManager == nil {
		return errors.New("Gardener installs through the resource manager, which needs the parts AddSeedAPIs and AddControllers")
	}
	if err := errors.Join(
		s.EnsureNamespace(ctx, v1beta1constants.GardenNamespace),
		priorityClasses.Deploy(ctx),
		s.AddGardenerCRDs("monitoring.coreos.com_prometheusrules", "monitoring.coreos.com_servicemonitors"),
	); err != nil {
		return err
	}
	return s.awaitApplied(ctx, managedResource)
}

// awaitApplied waits for a ManagedResource in the namespace "garden".
func (s *Sandbox) awaitApplied(ctx context.Context, name string) error {
	return s.resourceManager.await(ctx, func(ctx context.Context) error {
		var mr resourcesv1alpha1.ManagedResource
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: v1beta1constants.GardenNamespace, Name: name}, &mr); err != nil {
			return err
		}
		return health.CheckManagedResourceApplied(&mr)
	})
}

// Package gardenlet stands in for Gardener's gardenlet, which cannot be built here. It operates Shoots as that does,
// and calls Gardener's own packages where they build. The caller says what each step deploys, and what is ill.
//
// It follows pkg/gardenlet/controller/shoot in Gardener. docs/testing.md lists what it leaves out.
package gardenlet

import (
	"cmp"
	"context"
	"errors"
	"time"

	gardenletconfig "github.com/gardener/gardener/pkg/apis/config/gardenlet/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/healthgate/healthgate/test/sandbox"
)

// Options say what the stand-in does. With none, every operation succeeds and every Shoot is healthy.
// The functions are called for several Shoots at once.
type Options struct {
	// The steps run in this order, and one that fails stops the rest. ControlPlane includes the extensions, and runs
	// for a deletion too. A workerless Shoot skips the other two.
	ControlPlane, OperatingSystemConfig, Worker Step

	// Faults is asked at each health check. The ManagedResources in the Shoot's namespace count as well.
	Faults func(*gardencorev1beta1.Shoot) []Fault

	// RetryDuration is how long an operation is retried before the Shoot is Failed. The default is gardenlet's, 12 hours.
	RetryDuration time.Duration
	// CarePeriod is the time between health checks. The default is gardenlet's, a minute.
	CarePeriod time.Duration

	// Namespace limits the stand-in to one Project's Shoots.
	Namespace string
	Log       logr.Logger
}

// Run operates the Shoots of a sandbox until the context ends. That needs the parts AddSeedAPIs, AddGarden and
// AddControllers.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	var shootDefaults gardenletconfig.ShootControllerConfiguration
	var careDefaults gardenletconfig.ShootCareControllerConfiguration
	gardenletconfig.SetDefaults_ShootControllerConfiguration(&shootDefaults)
	gardenletconfig.SetDefaults_ShootCareControllerConfiguration(&careDefaults)

	var watched cache.Options
	if options.Namespace != "" {
		watched.DefaultNamespaces = map[string]cache.Config{options.Namespace: {}}
	}
	mgr, err := manager.New(cluster, manager.Options{
		Scheme: sandbox.Scheme, Logger: options.Log, Cache: watched,
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)}, // A process may run several stand-ins.
	})
	if err != nil {
		return err
	}
	// The cache only starts reconciliations. A retry that read from it could miss its own last write.
	live, err := client.New(cluster, client.Options{Scheme: sandbox.Scheme, Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}

	operations := &operator{
		client: live, controlPlane: options.ControlPlane, operatingSystemConfig: options.OperatingSystemConfig, worker: options.Worker,
		retryDuration: cmp.Or(options.RetryDuration, shootDefaults.RetryDuration.Duration), syncPeriod: shootDefaults.SyncPeriod.Duration,
	}
	checks := &care{client: live, faults: options.Faults, period: cmp.Or(options.CarePeriod, careDefaults.SyncPeriod.Duration)}
	if err := errors.Join(operations.addTo(mgr, int(*shootDefaults.ConcurrentSyncs)), checks.addTo(mgr, int(*careDefaults.ConcurrentSyncs))); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

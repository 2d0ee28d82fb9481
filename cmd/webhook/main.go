// Command webhook is the healthgate server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	seedmanagementv1alpha1 "github.com/gardener/gardener/pkg/apis/seedmanagement/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/cached"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/registration"
	"github.com/healthgate/healthgate/internal/controller/releases"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/version"
	"github.com/healthgate/healthgate/managedresources"
	"github.com/healthgate/healthgate/webhooks"
)

func main() {
	o, err := parseFlags(flag.NewFlagSet("webhook", flag.ExitOnError), os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
	if o.printVersion {
		fmt.Println(version.Line())
		return
	}
	setUpLogging(o)
	ctrl.Log.Info("Starting", "version", version.Get(), "roles", o.registration.Roles.String())
	if err := run(ctrl.SetupSignalHandler(), o); err != nil {
		ctrl.Log.Error(err, "Exiting")
		os.Exit(1)
	}
}

func run(ctx context.Context, o *options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	// A request that waited in a client-side queue would miss its deadline. The API server's own fairness applies.
	config.QPS = -1
	config.UserAgent = "healthgate"

	// gardener-apiserver speaks protobuf, which makes the watch of all Shoots cheaper at both ends.
	if err := errors.Join(apiutil.AddToProtobufScheme(gardencorev1beta1.AddToScheme), apiutil.AddToProtobufScheme(seedmanagementv1alpha1.AddToScheme)); err != nil {
		return err
	}
	direct, err := client.New(config, client.Options{Scheme: lookup.Scheme})
	if err != nil {
		return err
	}
	self, err := live.NewTarget(config)
	if err != nil {
		return err
	}
	self.SkipUngranted(direct)
	o.registration.HasAPI = self.Has

	// The listener is needed to make the manager, and publishes its CA only once the manager has started it.
	var mgr manager.Manager
	listener, err := newListener(ctx, o, direct, func(ctx context.Context, bundle []byte) (bool, error) {
		return registration.PublishCA(ctx, mgr.GetClient(), bundle)
	})
	if err != nil {
		return err
	}
	if mgr, err = ctrl.NewManager(config, managerOptions(o, listener)); err != nil {
		return err
	}
	// Every replica reads the policy, not only the leader with its reconcilers.
	policies, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.HealthGatePolicy{})
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the HealthGatePolicy CRD is not installed; apply manifests/chart/crds first: %w", err)
	} else if err != nil {
		return err
	}
	if err := o.policy.Apply(ctx, direct, o.namespace); err != nil {
		return fmt.Errorf("writing --policy: %w", err)
	}
	watches := newWatched(mgr.GetCache(), self, o.registration.Roles)
	const documentCacheBytes = 512 << 10
	shoots := live.NewShoots(direct, o.shoots)
	server := &controller.Server{
		Client:    client.WithFieldOwner(mgr.GetClient(), v1alpha1.FieldManager),
		Cache:     mgr.GetCache(),
		Direct:    direct,
		Cluster:   lookup.Cluster{Reader: direct, Self: self, Shoots: shoots, Watched: watches},
		Recorder:  mgr.GetEventRecorder("healthgate"),
		Policies:  &policy.Source{Reader: mgr.GetCache()},
		Documents: managedresources.NewCache(documentCacheBytes),
		Load:      &load.Monitor{},
		Own:       o.registration.Own,
		Roles:     o.registration.Roles,
		SeedName:  o.seedName,
	}
	if server.Roles.Has(roles.Garden) {
		server.Preflights = cached.NewPreflights(server.Cache, direct)
		server.Cluster.Preflights = server.Preflights
	}
	go server.Load.RaiseMemoryLimit(ctx, o.rushMemoryMiB<<20, load.Memory)
	releasesSynced, err := releases.Follow(ctx, mgr, server)
	if err != nil {
		return err
	}
	flushReport, err := addReport(ctx, mgr, server, o)
	if err != nil {
		return err
	}
	webhooks.Serve(mgr, server, o.registration)
	if err := errors.Join(
		mgr.Add(listener.keeper),
		mgr.Add(watches),
		addStampKey(ctx, mgr, server, o.namespace),
		addControllers(mgr, server, o, self, shoots, registration.Config{
			Webhooks: o.webhooks, CABundle: listener.keeper.CABundle, InjectCAFrom: o.injectCAFrom, Owner: o.owner,
		}),
		addProbes(mgr, o, listener, func() bool { return policies.HasSynced() && releasesSynced() }),
		addMetrics(listener.keeper),
	); err != nil {
		return err
	}
	err = mgr.Start(listener.drainAfter(ctx, o.shutdownDelay))
	flushReport(context.WithoutCancel(ctx))
	if o.cleanUpOnRemoval {
		return errors.Join(err, cleanUpIfRemoved(context.WithoutCancel(ctx), o, direct))
	}
	return err
}

func managerOptions(o *options, listener *listener) manager.Options {
	return manager.Options{
		Scheme:                        lookup.Scheme,
		Cache:                         cached.Options(),
		WebhookServer:                 listener,
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddress},
		PprofBindAddress:              o.pprofAddress,
		HealthProbeBindAddress:        o.probeAddress,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              "healthgate",
		LeaderElectionNamespace:       o.namespace,
		LeaderElectionReleaseOnCancel: true,
	}
}

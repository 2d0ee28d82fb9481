// Command webhook is the healthgate server.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/certs"
	"github.com/healthgate/healthgate/internal/controllers"
	"github.com/healthgate/healthgate/internal/live"
	"github.com/healthgate/healthgate/internal/lookup"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/webhooks"
)

func main() {
	o, err := parseFlags(flag.NewFlagSet("webhook", flag.ExitOnError), os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
	setUpLogging(o)
	if err := run(ctrl.SetupSignalHandler(), o); err != nil {
		ctrl.Log.Error(err, "Exiting")
		os.Exit(1)
	}
}

func setUpLogging(o *options) {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	encoder := zapcore.NewJSONEncoder(encoding)
	if o.logFormat == "console" {
		encoder = zapcore.NewConsoleEncoder(encoding)
	}
	logger := zapr.NewLogger(zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), o.logLevel)))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
}

func run(ctx context.Context, o *options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	// A request that waited in a client-side queue would miss its deadline. The API server's own fairness applies.
	config.QPS = -1
	config.UserAgent = "healthgate"

	direct, err := client.New(config, client.Options{Scheme: lookup.Scheme})
	if err != nil {
		return err
	}
	keeper, err := certs.NewKeeper(ctx, direct, client.ObjectKey{Namespace: o.namespace, Name: o.certSecret}, []string{o.host})
	if err != nil {
		return err
	}
	self, err := live.NewTarget(config)
	if err != nil {
		return err
	}
	o.registration.CABundle, o.registration.HasAPI = keeper.CABundle, self.Has

	mgr, err := ctrl.NewManager(config, managerOptions(o, keeper))
	if err != nil {
		return err
	}
	// Every replica reads the policy, not only the leader with its reconcilers.
	policies, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.HealthGatePolicy{})
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the HealthGatePolicy CRD is not installed; apply manifests/crds first: %w", err)
	} else if err != nil {
		return err
	}
	shared := controllers.Options{
		Direct:   direct,
		Cluster:  lookup.Cluster{Reader: direct, Self: self, Shoots: live.NewShoots(direct, o.shoots)},
		Policies: &policy.Source{Reader: mgr.GetCache()},
		Own:      o.registration.Own,
		Webhooks: o.registration.Webhooks,
		Kinds:    self.Kinds,
	}
	webhooks.Serve(mgr, shared)
	if err := errors.Join(mgr.Add(keeper), controllers.Add(mgr, shared), addProbes(mgr, o, keeper, policies.HasSynced)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func managerOptions(o *options, keeper *certs.Keeper) manager.Options {
	return manager.Options{
		Scheme: lookup.Scheme,
		Cache:  controllers.CacheOptions(),
		WebhookServer: webhook.NewServer(webhook.Options{Host: o.bindAddress, Port: o.port, TLSOpts: []func(*tls.Config){
			func(c *tls.Config) { c.GetCertificate, c.MinVersion = keeper.GetCertificate, tls.VersionTLS12 },
		}}),
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddress},
		HealthProbeBindAddress:        o.probeAddress,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              "healthgate",
		LeaderElectionNamespace:       o.namespace,
		LeaderElectionReleaseOnCancel: true,
	}
}

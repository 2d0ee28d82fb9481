package main

import (
	"context"
	"errors"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/collector"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/conditions"
	"github.com/healthgate/healthgate/internal/controller/landscape"
	"github.com/healthgate/healthgate/internal/controller/managedobjects"
	"github.com/healthgate/healthgate/internal/controller/policy"
	"github.com/healthgate/healthgate/internal/controller/preflight"
	"github.com/healthgate/healthgate/internal/controller/registration"
	"github.com/healthgate/healthgate/internal/controller/releases"
	"github.com/healthgate/healthgate/internal/controller/remediation"
	"github.com/healthgate/healthgate/internal/controller/retry"
	"github.com/healthgate/healthgate/internal/controller/secrets"
	"github.com/healthgate/healthgate/internal/controller/stages"
	"github.com/healthgate/healthgate/internal/roles"
)

func addControllers(mgr manager.Manager, server *controller.Server, o *options, self *live.Target, shoots *live.Shoots, webhooks registration.Config) error {
	apis := &controller.APIs{Kinds: self.Kinds}
	remediationStatus := remediation.NewStatus(server.Cache)
	if server.Roles.Has(roles.Remediation) {
		remediation.Add(mgr, server, apis, remediationStatus)
		managedobjects.Add(mgr, server, apis, remediationStatus)
	}
	conditions.Add(mgr, server, apis)
	webhooks.Secrets = secrets.Add(mgr, server, apis).Current
	if server.Roles.Has(roles.Garden) {
		stages.Add(mgr, server, apis)
		if o.retryFailedShoots {
			retry.Add(mgr, server, apis)
		}
	}
	place := landscape.Config{GardenKubeconfig: o.gardenKubeconfig}
	if server.Roles.Has(roles.Seed) {
		place.Preflight = preflight.Add(mgr, server, apis, shoots)
	}
	exchange, err := landscape.Add(mgr, server, apis, place)
	if err != nil {
		return err
	}
	return errors.Join(
		policy.Add(mgr, server, o.namespace, o.policy, remediationStatus, self.AccessTo),
		registration.Add(mgr, server, webhooks),
		releases.Add(mgr, server, apis, exchange),
		mgr.Add(apis),
		ctrlmetrics.Registry.Register(collector.Collector{Elected: mgr.Elected(), Cache: server.Cache, APIs: apis, Remediation: remediationStatus}),
	)
}

// webhooks returns the entries of the configurations, with a webhook for those Secrets.
func (o *options) webhooks(ctx context.Context, spec v1alpha1.PolicySpec, guarded []client.ObjectKey) (
	[]admissionregistrationv1.ValidatingWebhook, []admissionregistrationv1.MutatingWebhook, error,
) {
	entries := o.registration
	entries.Secrets = guarded
	return entries.Webhooks(ctx, spec)
}

package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/rollout"
)

// addStampKey gives the server its Signer, if it has a role that stamps.
func addStampKey(ctx context.Context, mgr manager.Manager, server *controller.Server, namespace string) error {
	if !server.Roles.Has(roles.Seed) && !server.Roles.Has(roles.Garden) {
		return nil
	}
	// A counter that first appears with the value 1 shows no increase.
	metrics.IgnoredStamps.WithLabelValues("missing")
	metrics.IgnoredStamps.WithLabelValues("wrong")

	server.Signer = rollout.NewSigner(nil)
	key := controller.StampKey{Client: server.Direct, Namespace: namespace, Signer: server.Signer}
	// The first request and the first watch event must find the key there.
	key.Sync(ctx)
	return mgr.Add(key)
}

package controllertest

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
)

// Manager returns one to add controllers to. It must not be started, since it has no API server.
func (f *Fixture) Manager() manager.Manager {
	f.t.Helper()
	mgr, err := manager.New(&rest.Config{Host: "127.0.0.1:0"}, manager.Options{
		Scheme: lookup.Scheme, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	f.Must(err)
	return mgr
}

// Discover runs one round of discovery in a cluster that serves the kinds, after which they all count as seen.
func (f *Fixture) Discover(apis *controller.APIs, served ...schema.GroupVersionKind) {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	for _, gvk := range served {
		apis.When(gvk, func(context.Context) error { return nil })
	}
	apis.Kinds = func(_ context.Context, gv schema.GroupVersion) (sets.Set[string], error) {
		cancel() // Start then returns after this round.
		kinds := sets.New[string]()
		for _, gvk := range served {
			if gvk.GroupVersion() == gv {
				kinds.Insert(gvk.Kind)
			}
		}
		return kinds, nil
	}
	f.Must(apis.Start(ctx))
}

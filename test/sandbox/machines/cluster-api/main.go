// Command cluster-api runs the reconcilers of Cluster API's core and of its kubeadm control plane against $KUBECONFIG.
// Cluster API's own two programs would serve webhooks on all interfaces, and need kubelets in order to reach etcd.
package main

import (
	"context"
	"errors"
	"log"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimecatalog "sigs.k8s.io/cluster-api/api/runtime/catalog"
	runtimehooksv1 "sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/reconcilers/kubeadmcontrolplane"
	controlplanesetup "sigs.k8s.io/cluster-api/controlplane/kubeadm/setup"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	topology "sigs.k8s.io/cluster-api/core/reconcilers/topology/cluster"
	coresetup "sigs.k8s.io/cluster-api/core/setup"
	runtimeclient "sigs.k8s.io/cluster-api/exp/runtime/client"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// These are the defaults of Cluster API's flags.
const (
	syncPeriod  = 10 * time.Minute
	gracePeriod = 5 * time.Minute
	qps, burst  = 20, 30
)

// etcdTimeout is shorter than the default, since a reconciliation spends all of it on a member that is down.
const etcdTimeout = 5 * time.Second

func main() {
	ctrl.SetLogger(klog.Background())
	kinds := runtime.NewSchemeBuilder(apiextensionsv1.AddToScheme, clusterv1.AddToScheme, bootstrapv1.AddToScheme, controlplanev1.AddToScheme, runtimev1.AddToScheme)
	if err := errors.Join(kinds.AddToScheme(scheme.Scheme), feature.MutableGates.Set("ClusterTopology=true,RuntimeSDK=true")); err != nil {
		log.Fatal(err)
	}
	managers, ctx := errgroup.WithContext(ctrl.SetupSignalHandler())
	managers.Go(func() error { return runCore(ctx) })
	managers.Go(func() error { return runControlPlane(ctx) })
	if err := managers.Wait(); err != nil {
		log.Fatal(err)
	}
}

func newManager(ctx context.Context, caching cache.Options, reading client.Options, workloads clustercache.Options) (ctrl.Manager, clustercache.ClusterCache, error) {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Cache: caching, Client: reading, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return nil, nil, err
	}
	workloads.SecretClient = mgr.GetAPIReader()
	clusters, err := clustercache.SetupWithManager(ctx, mgr, workloads, controller.Options{})
	return mgr, clusters, err
}

type reconciler interface {
	SetupWithManager(context.Context, ctrl.Manager, controller.Options) error
}

func start(ctx context.Context, mgr ctrl.Manager, reconcilers ...reconciler) error {
	for _, r := range reconcilers {
		if err := r.SetupWithManager(ctx, mgr, controller.Options{}); err != nil {
			return err
		}
	}
	return mgr.Start(ctx)
}

func runCore(ctx context.Context) error {
	const name = "core"
	mgr, clusters, err := newManager(ctx, coresetup.ManagerCacheOptions(scheme.Scheme, name, "", syncPeriod), coresetup.ManagerClientOptions(),
		clustercache.Options{Cache: coresetup.ClusterCacheCacheOptions(), Client: coresetup.ClusterCacheClientOptions(name, qps, burst)})
	if err != nil {
		return err
	}
	if err := index.AddDefaultIndexes(ctx, mgr); err != nil {
		return err
	}
	c, direct := mgr.GetClient(), mgr.GetAPIReader()
	return start(ctx, mgr,
		&clusterclass.Reconciler{Client: c, RuntimeClient: noExtensions{}},
		&topology.Reconciler{Client: c, APIReader: direct, ClusterCache: clusters, RuntimeClient: noExtensions{}},
		&cluster.Reconciler{Client: c, APIReader: direct, ClusterCache: clusters, RemoteConnectionGracePeriod: gracePeriod},
		&machine.Reconciler{Client: c, APIReader: direct, ClusterCache: clusters, RemoteConditionsGracePeriod: gracePeriod},
		&machineset.Reconciler{Client: c, APIReader: direct, ClusterCache: clusters, PreflightChecks: sets.New(clusterv1.MachineSetPreflightCheckAll)},
		&machinedeployment.Reconciler{Client: c, APIReader: direct},
		&machinehealthcheck.Reconciler{Client: c, ClusterCache: clusters},
	)
}

func runControlPlane(ctx context.Context) error {
	const name = "control-plane"
	mgr, clusters, err := newManager(ctx, controlplanesetup.ManagerCacheOptions(scheme.Scheme, name, "", syncPeriod), controlplanesetup.ManagerClientOptions(),
		clustercache.Options{Cache: controlplanesetup.ClusterCacheCacheOptions(), Client: controlplanesetup.ClusterCacheClientOptions(name, qps, burst)})
	if err != nil {
		return err
	}
	return start(ctx, mgr, &kubeadmcontrolplane.Reconciler{
		Client: mgr.GetClient(), APIReader: mgr.GetAPIReader(), SecretCachingClient: mgr.GetClient(),
		ClusterCache:    withEtcd(clusters, mgr.GetAPIReader()),
		EtcdDialTimeout: etcdTimeout, EtcdCallTimeout: etcdTimeout, EtcdLogger: zap.NewNop(), RemoteConditionsGracePeriod: gracePeriod,
	})
}

// noExtensions leaves annotations as the only lifecycle hooks.
type noExtensions struct{ runtimeclient.Client }

func (noExtensions) GetAllExtensions(context.Context, runtimecatalog.Hook, client.Object) ([]string, error) {
	return nil, nil
}

func (noExtensions) CallAllExtensions(context.Context, runtimecatalog.Hook, client.Object, runtimehooksv1.RequestObject, runtimehooksv1.ResponseObject) error {
	return nil
}

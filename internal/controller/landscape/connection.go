package landscape

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
)

// syncTimeout is how long the garden may take to list its Releases.
const syncTimeout = 30 * time.Second

// connection is a seed's access to the garden, until its context ends.
type connection struct {
	// direct is for the report. watched has the shared Releases and the policy.
	direct  client.Client
	watched client.Reader
	// changes counts the watches' events.
	changes *atomic.Int64
}

// dial returns a connection whose watches have synced. It calls fail when one of them breaks.
type dial func(ctx context.Context, fail context.CancelCauseFunc) (*connection, error)

// dialer reads the kubeconfig anew each time, since its Secret may be filled in after the pod has started.
func dialer(kubeconfig string) dial {
	// Naming the three kinds spares the discovery of all of Gardener's.
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(reportKind, meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind("Release"), meta.RESTScopeRoot)
	mapper.Add(v1alpha1.GroupVersion.WithKind("HealthGatePolicy"), meta.RESTScopeRoot)

	return func(ctx context.Context, fail context.CancelCauseFunc) (*connection, error) {
		config, err := loadKubeconfig(kubeconfig)
		if err != nil {
			return nil, fmt.Errorf("reading the garden's kubeconfig: %w", err)
		}
		direct, err := client.New(config, client.Options{Scheme: lookup.Scheme, Mapper: mapper})
		if err != nil {
			return nil, err
		}
		kinds := map[client.Object]cache.ByObject{
			&releasesv1alpha1.Release{}:  {Label: labels.SelectorFromSet(labels.Set{releasesv1alpha1.LabelShared: "true"})},
			&v1alpha1.HealthGatePolicy{}: {Field: fields.OneTermEqualSelector("metadata.name", v1alpha1.PolicyName)},
		}
		watched, err := cache.New(config, cache.Options{
			Scheme: lookup.Scheme, Mapper: mapper, ByObject: kinds, DefaultTransform: cache.TransformStripManagedFields(),
			// A watch would try again only after up to a minute. A new connection is back within seconds.
			DefaultWatchErrorHandler: func(_ context.Context, _ *toolscache.Reflector, err error) { fail(err) },
		})
		if err != nil {
			return nil, err
		}
		conn := &connection{direct: direct, watched: watched, changes: &atomic.Int64{}}
		count := func(any) { conn.changes.Add(1) }
		for kind := range kinds {
			informer, err := watched.GetInformer(ctx, kind)
			if err == nil {
				_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: count, UpdateFunc: func(_, obj any) { count(obj) }, DeleteFunc: count})
			}
			if err != nil {
				return nil, err
			}
		}
		go func() { fail(watched.Start(ctx)) }()
		syncing, cancel := context.WithTimeoutCause(ctx, syncTimeout, errors.New("the garden did not list its Releases and its policy in time"))
		defer cancel()
		if !watched.WaitForCacheSync(syncing) {
			return nil, context.Cause(syncing)
		}
		return conn, nil
	}
}

// loadKubeconfig never falls back on the pod's own cluster, which would then be taken for the garden.
func loadKubeconfig(path string) (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "healthgate"
	return config, nil
}

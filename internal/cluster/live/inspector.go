package live

import (
	"context"
	"io"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

// Inspect opens a cluster for the pre-flight checks, which only read. done closes its connections.
func Inspect(ctx context.Context, config *rest.Config) (_ inventory.Source, done func(), _ error) {
	config = rest.CopyConfig(config)
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	// With a proxy function set, client-go does not keep the transport for ever in its global cache.
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return inventory.Source{}, nil, err
	}
	httpClient := &http.Client{Transport: bounded{transport}, Timeout: config.Timeout}
	done = func() { utilnet.CloseIdleConnectionsFor(transport) }
	source, err := sourceOf(ctx, config, httpClient)
	if err != nil {
		done()
	}
	return source, done, err
}

func sourceOf(ctx context.Context, config *rest.Config, httpClient *http.Client) (inventory.Source, error) {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return inventory.Source{}, err
	}
	info, err := api.ServerVersionWithContext(ctx)
	if err != nil {
		return inventory.Source{}, err
	}
	// An aggregated API that is down is no error here. It is one of the things to find.
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, api)
	if err != nil {
		return inventory.Source{}, err
	}
	server := &inspected{rest: api.RESTClient(), minor: inventory.MinorOf(info.GitVersion), listable: listableIn(groups)}
	if emulated := inventory.MinorOf(info.EmulationMajor + "." + info.EmulationMinor); emulated > 0 {
		server.minor = emulated
	}
	// With a fixed mapper, a kind that is not served costs no further discovery.
	reader, err := client.New(config, client.Options{Scheme: lookup.Scheme, HTTPClient: httpClient, Mapper: restmapper.NewDiscoveryRESTMapper(groups)})
	return inventory.Source{Reader: reader, Server: server}, err
}

// inspected implements inventory.Server.
type inspected struct {
	rest     rest.Interface
	minor    int
	listable map[schema.GroupKind][]*meta.RESTMapping
}

func (s *inspected) Minor() int { return s.minor }

func (s *inspected) Listable(kind schema.GroupKind) []*meta.RESTMapping { return s.listable[kind] }

func (s *inspected) Metrics(ctx context.Context) (io.ReadCloser, error) {
	return s.rest.Get().AbsPath(metricsPath).SetHeader("Accept", "text/plain").Stream(ctx)
}

const metricsPath = "/metrics"

func listableIn(groups []*restmapper.APIGroupResources) map[schema.GroupKind][]*meta.RESTMapping {
	listable := map[schema.GroupKind][]*meta.RESTMapping{}
	for _, group := range groups {
		for name, resources := range group.VersionedResources {
			gv := schema.GroupVersion{Group: group.Group.Name, Version: name}
			for _, resource := range resources {
				if gvk := gv.WithKind(resource.Kind); slices.Contains(resource.Verbs, "list") {
					listable[gvk.GroupKind()] = append(listable[gvk.GroupKind()], &meta.RESTMapping{Resource: gv.WithResource(resource.Name), GroupVersionKind: gvk})
				}
			}
		}
	}
	for _, versions := range listable {
		slices.SortFunc(versions, func(a, b *meta.RESTMapping) int {
			return version.CompareKubeAwareVersionStrings(b.Resource.Version, a.Resource.Version)
		})
	}
	return listable
}

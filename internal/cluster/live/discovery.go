package live

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Discovery looks up kinds one group version at a time. Unlike a RESTMapper it keeps to the caller's deadline, and
// never answers "not served" from memory, because that answer can deny an update.
type Discovery struct {
	rest   rest.Interface
	served *cache.LRUExpireCache
}

func newDiscovery(config *rest.Config, httpClient *http.Client) (*Discovery, error) {
	client, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	const mostGroupVersions = 256
	return &Discovery{rest: client.RESTClient(), served: cache.NewLRUExpireCache(mostGroupVersions)}, nil
}

// Has reports whether the cluster has the API. An aggregated API whose server is down still counts.
func (d *Discovery) Has(ctx context.Context, gvk schema.GroupVersionKind) (bool, error) {
	resources, err := d.fetch(ctx, gvk.GroupVersion())
	if apierrors.IsServiceUnavailable(err) {
		return true, nil
	}
	return find(resources, gvk.Kind) != nil, err
}

// Kinds returns the kinds that the cluster serves now in a group version.
func (d *Discovery) Kinds(ctx context.Context, gv schema.GroupVersion) (sets.Set[string], error) {
	resources, err := d.fetch(ctx, gv)
	kinds := sets.New[string]()
	for _, resource := range resources {
		kinds.Insert(resource.Kind)
	}
	return kinds, err
}

// resource returns nil if the kind is not served.
func (d *Discovery) resource(ctx context.Context, gvk schema.GroupVersionKind) (*metav1.APIResource, error) {
	if cached, ok := d.served.Get(gvk.GroupVersion()); ok {
		resources, _ := cached.([]metav1.APIResource)
		if resource := find(resources, gvk.Kind); resource != nil {
			return resource, nil
		}
	}
	resources, err := d.fetch(ctx, gvk.GroupVersion())
	return find(resources, gvk.Kind), err
}

func (d *Discovery) fetch(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	// The group and version come from a payload and become part of a URL path, so validate them first.
	if len(validation.IsDNS1123Label(gv.Version)) > 0 || gv.Group != "" && len(validation.IsDNS1123Subdomain(gv.Group)) > 0 {
		return nil, nil
	}
	var list metav1.APIResourceList
	if err := d.rest.Get().AbsPath(pathOf(gv)).MaxRetries(0).Do(ctx).Into(&list); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	d.served.Add(gv, list.APIResources, 5*time.Minute)
	return list.APIResources, nil
}

// runsAtLeast reports whether the cluster is known to have the APIs of Kubernetes 1.minor or later.
func (d *Discovery) runsAtLeast(ctx context.Context, minor int) bool {
	var info version.Info
	encoded, err := d.rest.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Raw()
	if err != nil || json.Unmarshal(encoded, &info) != nil {
		return false
	}
	// An API server can emulate an older one, and some providers append a "+".
	running, err := strconv.Atoi(strings.TrimSuffix(cmp.Or(info.EmulationMinor, info.Minor), "+"))
	return err == nil && running >= minor
}

func pathOf(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

func find(resources []metav1.APIResource, kind string) *metav1.APIResource {
	for i, resource := range resources {
		if resource.Kind == kind && !strings.Contains(resource.Name, "/") {
			return &resources[i]
		}
	}
	return nil
}

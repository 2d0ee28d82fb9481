package gardenlet_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/kubernetes/proxy"
	"github.com/gardener/gardener/pkg/component/networking/coredns"
	"github.com/gardener/gardener/pkg/component/networking/nodelocaldns"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/policy"
)

// cluster holds the values that gardenlet gives its components, and that differ between shoots.
type cluster struct {
	client.Client
	namespace, pool, version, ip string
}

// seed reads the Secrets that the components have written.
type seed struct {
	guard.Cluster
	client client.Client
}

func (s seed) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	return &secret, s.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret)
}

// brought deploys a component twice, and returns what the stamps of the second time list.
func brought(t *testing.T, c cluster, build func(c cluster, changed bool) component.Deployer) (releases []v1alpha1.Release) {
	t.Helper()
	c.Client = fake.NewClientBuilder().WithScheme(kubernetes.SeedScheme).Build()
	var before, after resourcesv1alpha1.ManagedResourceList
	if err := errors.Join(
		build(c, false).Deploy(t.Context()), c.List(t.Context(), &before), build(c, true).Deploy(t.Context()), c.List(t.Context(), &after),
	); err != nil {
		t.Fatal(err)
	}
	env := &guard.Env{Cluster: seed{files.New(nil, c.namespace, nil).Cluster(), c}, Policy: policy.InForce(nil), Now: time.Now()}
	var rolled []string
	for i := range after.Items {
		if stamp := managedresource.Kind.Review(env, &before.Items[i], &after.Items[i]).Stamp(t.Context()); stamp != nil {
			releases, rolled = append(releases, stamp.Brought...), append(rolled, stamp.Rolled...)
		}
	}
	if len(rolled) == 0 || slices.Contains(rolled, v1alpha1.RolledUnknown) {
		t.Fatalf("it has rolled %q", rolled)
	}
	return releases
}

func pick[T any](changed bool, old, updated T) T {
	if changed {
		return updated
	}
	return old
}

func TestAChangeToOneOfGardenersComponentsIsTheSameInEveryCluster(t *testing.T) {
	families := []gardencorev1beta1.IPFamily{gardencorev1beta1.IPFamilyIPv4}
	dns := func(c cluster, values coredns.Values) component.Deployer {
		values.Image, values.ClusterDomain, values.IPFamilies = "coredns:1", "cluster.local", families
		values.APIServerHost, values.ClusterIPs = new("api."+c.namespace), []net.IP{net.ParseIP(c.ip)}
		return coredns.New(c, c.namespace, values)
	}
	kubeProxy := func(c cluster, values proxy.Values, controlPlane bool) component.Deployer {
		values.ImageAlpine, values.PodNetworkCIDRs = "alpine:1", []net.IPNet{{IP: net.ParseIP(c.ip), Mask: net.CIDRMask(24, 32)}}
		values.WorkerPools = []proxy.WorkerPool{{Name: c.pool, KubernetesVersion: semver.MustParse(c.version), Image: "proxy:" + c.version, ControlPlane: controlPlane}}
		return proxy.New(c, c.namespace, values)
	}
	for name, change := range map[string]struct {
		build func(cluster, bool) component.Deployer
		// as and fields describe the one release, if there is any.
		as, fields string
	}{
		"CoreDNS's Corefile": {func(c cluster, changed bool) component.Deployer {
			return dns(c, coredns.Values{SearchPathRewriteCommonSuffixes: pick(changed, nil, []string{"example"})})
		}, "", "ConfigMap[coredns].data.Corefile"},
		"a restart of CoreDNS": {func(c cluster, changed bool) component.Deployer {
			return dns(c, coredns.Values{PodAnnotations: pick(changed, nil, map[string]string{"gardener.cloud/restarted-at": c.ip})})
		}, "", ""},
		"node-local-dns's immutable ConfigMap": {func(c cluster, changed bool) component.Deployer {
			return nodelocaldns.New(c, c.namespace, nodelocaldns.Values{
				Image: "dns:1", AlpineImage: "alpine:1", CorednsConfigAdapterImage: "adapter:1", IPFamilies: families, WorkerPoolNames: []string{c.pool},
				ClusterDNS: []string{c.ip}, DNSServers: []string{c.ip}, Config: &gardencorev1beta1.NodeLocalDNS{Enabled: true, ForceTCPToUpstreamDNS: &changed},
			})
		}, "node-local-dns", "ConfigMap[node-local-dns].data.Corefile"},
		"kube-proxy's rotated Secret": {func(c cluster, changed bool) component.Deployer {
			return kubeProxy(c, proxy.Values{Kubeconfig: []byte(pick(changed, "a", c.ip))}, false)
		}, "", ""},
		"kube-proxy's pods": {func(c cluster, changed bool) component.Deployer {
			return kubeProxy(c, proxy.Values{}, changed)
		}, "kube-proxy", "containers[kube-proxy]"},
	} {
		t.Run(name, func(t *testing.T) {
			a := brought(t, cluster{namespace: "shoot--dev--a", pool: "cpu", version: "1.34.1", ip: "10.1.0.10"}, change.build)
			b := brought(t, cluster{namespace: "shoot--prod--b", pool: "gpu-large", version: "1.34.2", ip: "10.2.0.10"}, change.build)
			if want := pick(change.fields != "", 0, 1); len(a) != want || len(b) != want ||
				want > 0 && (a[0].Configuration != b[0].Configuration || a[0].As != change.as || b[0].As != change.as || !strings.Contains(a[0].Fields, change.fields)) {
				t.Errorf("got %+v and %+v", a, b)
			}
		})
	}
}

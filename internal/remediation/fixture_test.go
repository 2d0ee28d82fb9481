package remediation

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	namespace = "demo"
	maxPause  = 6 * time.Hour
)

var (
	noon          = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	errUnreadable = errors.New("the API server is away")
)

func enabled() v1alpha1.PolicySpec {
	return v1alpha1.PolicySpec{Remediation: v1alpha1.Remediation{
		Enabled: new(true), GardenerMachines: true, MaxPause: &metav1.Duration{Duration: maxPause},
	}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// manifest returns an object in the test's namespace. fields are in YAML's flow style.
func manifest(apiVersion, kind, name, fields string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {namespace: " + namespace + ", name: " + name + "}, " + fields + "}"
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	check(t, yaml.Unmarshal([]byte(text), &obj.Object))
	return obj
}

// cluster is a fake API server, and the platform that is looked for in it.
type cluster struct {
	client.Client
	platform *Platform
	version  string
	// unreadable is a kind that cannot be read.
	unreadable string
}

func newCluster(t *testing.T, platform *Platform, version string, manifests ...string) *cluster {
	t.Helper()
	controlPlanes := schema.GroupVersion{Group: "controlplane.cluster.x-k8s.io", Version: version}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{controlPlanes})
	mapper.Add(controlPlanes.WithKind("KubeadmControlPlane"), meta.RESTScopeNamespace)

	c := &cluster{platform: platform, version: version}
	isUnreadable := func(obj runtime.Object) bool {
		_, isNodes := obj.(*corev1.NodeList)
		return c.unreadable != "" && (isNodes && c.unreadable == "Node" || strings.TrimSuffix(obj.GetObjectKind().GroupVersionKind().Kind, "List") == c.unreadable)
	}
	scheme := runtime.NewScheme()
	check(t, corev1.AddToScheme(scheme))
	builder := fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).WithInterceptorFuncs(interceptor.Funcs{
		Get: func(ctx context.Context, next client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			if isUnreadable(obj) {
				return errUnreadable
			}
			return next.Get(ctx, key, obj, opts...)
		},
		List: func(ctx context.Context, next client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			if isUnreadable(list) {
				return errUnreadable
			}
			return next.List(ctx, list, opts...)
		},
	})
	for _, text := range manifests {
		builder.WithObjects(parse(t, text))
	}
	c.Client = builder.Build()
	return c
}

// plan returns the plan for the Cluster API cluster "a", or for the whole namespace on other platforms.
func (c *cluster) plan(t *testing.T, policy v1alpha1.PolicySpec, now time.Time) Plan {
	t.Helper()
	scopes, err := c.platform.Scopes(t.Context(), c, c.version, namespace, parse(t, "spec: {clusterName: a}"))
	check(t, err)
	return scopes[0].Plan(t.Context(), policy, now)
}

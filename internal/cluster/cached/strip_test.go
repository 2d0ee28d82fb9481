package cached

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/workload"
)

// results are all that the reconcilers derive from a state.
type results struct {
	States       []health.Status
	Refreshes    []guard.Refresh
	Members      []releases.Member
	Observations []releases.Observation
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func envOf(objects []files.Object) *guard.Env {
	return &guard.Env{Cluster: files.New(objects, "default", nil).Cluster(), Policy: policy.InForce(nil), Now: acceptance.Now}
}

// computed derives the results from a file's objects as they are after store.
func computed(t *testing.T, file string, store func(client.Object)) (r results) {
	t.Helper()
	whole, objects := must(files.Read([]string{file}, nil)), must(files.Read([]string{file}, nil))
	var typed []client.Object
	for i, obj := range objects {
		into, err := lookup.Scheme.New(obj.GroupVersionKind())
		if err != nil || obj.GetKind() == "Secret" || kinds.Unmarshal(obj.Unstructured, into) != nil {
			continue
		}
		store(into.(client.Object))
		objects[i].Unstructured = &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(into))}
		typed, r.States = append(typed, into.(client.Object)), append(r.States, health.Of(objects[i].Unstructured, acceptance.Now))
	}
	cachedEnv, directEnv := envOf(objects), envOf(whole)
	for _, obj := range typed {
		kind := registry.Find(obj.GetObjectKind().GroupVersionKind().GroupKind())
		if kind == nil {
			continue
		}
		r.Members = append(r.Members, kind.Member(t.Context(), cachedEnv, obj))
		// A look at a rollout takes only the object itself from the cache.
		for _, id := range releasesIn(whole) {
			r.Observations = append(r.Observations, kind.Observe(t.Context(), directEnv, obj, []releases.Question{{ID: id, ReleaseRollout: v1alpha1.ReleaseRollout{To: id.Workload}}})...)
		}
		r.Refreshes = append(r.Refreshes, must(kind.Refresh(t.Context(), cachedEnv, obj)))
	}
	return r
}

// releasesIn returns the images of the workloads and the versions of the Shoots, since the cases have no records.
func releasesIn(objects []files.Object) (ids []v1alpha1.ReleaseID) {
	for _, obj := range objects {
		for _, image := range workload.Images(obj.Unstructured) {
			ids = append(ids, v1alpha1.ReleaseID{Workload: obj.GetKind() + "/" + obj.GetName(), Image: image})
		}
		if version, found, _ := unstructured.NestedString(obj.Object, "spec", "kubernetes", "version"); found {
			ids = append(ids, v1alpha1.ReleaseID{Kubernetes: version})
		}
	}
	return ids
}

// stripInCluster leaves of a Shoot what is left of it when it is embedded in a Cluster.
func stripInCluster(obj client.Object) {
	shoot, isShoot := obj.(*gardencorev1beta1.Shoot)
	if !isShoot {
		return
	}
	cluster := &extensionsv1alpha1.Cluster{Spec: extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: must(json.Marshal(shoot))}}}
	strip(cluster)
	*shoot = gardencorev1beta1.Shoot{}
	if err := json.Unmarshal(cluster.Spec.Shoot.Raw, shoot); err != nil {
		panic(fmt.Errorf("the embedded Shoot: %w", err))
	}
}

func TestStrippedObjectsGiveTheSameResults(t *testing.T) {
	cases, err := filepath.Glob("../../../testdata/admission/*/state.yaml")
	if err != nil || len(cases) == 0 {
		t.Fatal("there are no cases", err)
	}
	for _, file := range append(cases, "../../../testdata/health/objects.yaml") {
		want := computed(t, file, func(client.Object) {})
		for name, store := range map[string]func(client.Object){"stripped": strip, "embedded in a Cluster": stripInCluster} {
			if diff := cmp.Diff(want, computed(t, file, store)); diff != "" {
				t.Errorf("%s, %s:\n%s", file, name, diff)
			}
		}
	}
}

// The search for reads of dropped fields relies on this, since it cannot tell the two Shoots apart.
func TestAClusterKeepsOfItsShootWhatIsKeptOfAny(t *testing.T) {
	alone := &gardencorev1beta1.Shoot{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"kept": "true"}, Finalizers: []string{"dropped"}},
		Spec:       gardencorev1beta1.ShootSpec{SchedulerName: new("dropped"), SeedName: new("kept")},
	}
	embedded := alone.DeepCopy()
	strip(alone)
	stripInCluster(embedded)
	if diff := cmp.Diff(alone, embedded, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

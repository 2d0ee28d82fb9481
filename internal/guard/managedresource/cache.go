package managedresource

import (
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/intern"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/workload"
)

// strip keeps the fields that the reconcilers read. Of status.resources, those are the entries that may be workloads.
func strip(obj client.Object) {
	mr := fromObject(obj)
	labels := mr.Labels // The policy's checks select by them.
	guard.StripMetadata(&mr.ObjectMeta)
	mr.Labels, mr.Spec.InjectLabels, mr.Status.SecretsDataChecksum = intern.Labels(labels), intern.Labels(mr.Spec.InjectLabels), nil
	// Until its first rollout an object has only the annotation on health. With a stamp, no two are alike.
	if len(mr.Annotations) == 1 {
		mr.Annotations = intern.Labels(mr.Annotations)
	}

	var kept []resourcesv1alpha1.ObjectReference
	for i, entry := range mr.Status.Resources {
		gvk := entry.GroupVersionKind()
		// One entry always stays, because an empty list means that nothing has been applied yet.
		if workload.RunsPods(gvk.GroupKind()) || !kinds.IsBuiltInGroup(gvk.Group) || len(kept) == 0 && i == len(mr.Status.Resources)-1 {
			kept = append(kept, resourcesv1alpha1.ObjectReference{
				ObjectReference: corev1.ObjectReference{
					APIVersion: intern.String(entry.APIVersion), Kind: intern.String(entry.Kind), Namespace: intern.String(entry.Namespace), Name: intern.String(entry.Name),
				},
				Annotations: guard.CachedKeys(entry.Annotations),
			})
		}
	}
	// Cloning a list frees its spare capacity.
	mr.Status.Conditions, mr.Status.Resources = intern.Conditions(mr.Status.Conditions), slices.Clone(kept)
}

// byWorkload indexes the ManagedResources of the class "seed" by the objects of watched kinds that they have applied.
const byWorkload = "workload"

func indexKey(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

func isWatched(target health.Target, gvk schema.GroupVersionKind) bool {
	return target == health.TargetSeed && slices.Contains(guard.WatchedKinds, gvk)
}

var indexes = map[string]client.IndexerFunc{byWorkload: func(obj client.Object) (keys []string) {
	mr := fromObject(obj)
	target, _ := resourcemanager.TargetOf(mr)
	for _, entry := range mr.Status.Resources {
		if isWatched(target, entry.GroupVersionKind()) {
			keys = append(keys, indexKey(entry.Kind, entry.Namespace, entry.Name))
		}
	}
	return keys
}}

// workloadWatches lead from an object in the seed to the ManagedResources that have applied it.
func workloadWatches() (watches []guard.Watch) {
	for _, gvk := range guard.WatchedKinds {
		watches = append(watches, guard.Watch{GVK: gvk, Affected: func(ctx context.Context, cache client.Reader, changed client.Object) ([]client.ObjectKey, error) {
			return guard.ListKeys(ctx, cache, &resourcesv1alpha1.ManagedResourceList{},
				client.MatchingFields{byWorkload: indexKey(gvk.Kind, changed.GetNamespace(), changed.GetName())})
		}})
	}
	return watches
}

package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// payloadUpdate is a creation or update of a ManagedResource. It reads each thing from the target at most once.
type payloadUpdate struct {
	*Gate
	// old is empty for a creation.
	old, mr *resourcesv1alpha1.ManagedResource
	target  Target

	before, after payload
	changes       []managedresources.Change
	// listed holds the entry in status.resources of each new object that has one.
	listed map[*managedresources.Object]resourcesv1alpha1.ObjectReference

	secrets memo[string, *corev1.Secret]
	kinds   memo[schema.GroupVersionKind, Kind]
	objects memo[managedresources.Ref, *unstructured.Unstructured]
	tried   memo[struct{}, []trial]
	// These hold the results of checkResults and workloads.
	checked  []health.Result
	assessed []workload
	// These serve isStored, bringsDefinition and freesClaim, which may be asked about every object.
	stored    map[string]bool
	redefined map[schema.GroupKind]bool
	freed     *freedClaims
}

// payload is as much of a payload as could be read. It is never nil, but empty if err is set.
type payload struct {
	*managedresources.Payload
	// missing are the Secrets that do not exist.
	missing []string
	err     error
}

func (p payload) complete() bool { return p.err == nil && len(p.missing) == 0 }

// startsRollout reports whether the resource manager would apply anything anew. The webhooks' matchConditions must
// let through whatever this does.
func (g *Gate) startsRollout(old, mr *resourcesv1alpha1.ManagedResource) bool {
	switch {
	case g.Policy.Mode == v1alpha1.ModeOff, mr.DeletionTimestamp != nil, resourcemanager.Ignores(mr),
		g.Own == types.NamespacedName{Namespace: mr.Namespace, Name: mr.Name}:
		return false
	case old == nil:
		return true
	}
	applied := func(spec resourcesv1alpha1.ManagedResourceSpec) resourcesv1alpha1.ManagedResourceSpec {
		spec.KeepObjects, spec.DeletePersistentVolumeClaims = nil, nil
		return spec
	}
	return old.DeletionTimestamp == nil && !equality.Semantic.DeepEqual(applied(old.Spec), applied(mr.Spec))
}

// readPayloadUpdate reads both payloads. A caller that is sure to need the live workloads gets them in the same wait.
func (g *Gate) readPayloadUpdate(ctx context.Context, old, mr *resourcesv1alpha1.ManagedResource, withWorkloads bool) *payloadUpdate {
	if old == nil {
		old = &resourcesv1alpha1.ManagedResource{Spec: resourcesv1alpha1.ManagedResourceSpec{Class: mr.Spec.Class}}
	}
	u := &payloadUpdate{Gate: g, old: old, mr: mr}
	var err error
	if u.target, err = g.Cluster.Target(ctx, mr); err != nil {
		u.target = unreachable{err}
	}

	// These only fetch. Whoever needs an answer meets its error again.
	var reads []func()
	for _, ref := range slices.Concat(mr.Spec.SecretRefs, old.Spec.SecretRefs) {
		reads = append(reads, func() { _, _ = u.secret(ctx, ref.Name) })
	}
	for _, entry := range old.Status.Resources {
		if ref := refOf(entry); withWorkloads && RunsPods(ref.GroupKind()) {
			reads = append(reads, func() { _, _ = u.live(ctx, ref) })
		}
	}
	each(reads, func(_ int, read func()) { read() })
	u.after = u.readPayload(ctx, mr)
	if u.after.err != nil {
		u.before = payload{Payload: &managedresources.Payload{}, err: u.after.err}
		return u
	}
	u.before = u.readPayload(ctx, old)
	u.changes = managedresources.Diff(u.before.Payload, u.after.Payload)
	u.listed = make(map[*managedresources.Object]resourcesv1alpha1.ObjectReference, len(old.Status.Resources))
	for _, entry := range old.Status.Resources {
		u.listed[u.after.Find(refOf(entry))] = entry
	}
	return u
}

func (u *payloadUpdate) readPayload(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) payload {
	secrets, missing, err := u.secretsOf(ctx, mr)
	if err != nil {
		return payload{Payload: &managedresources.Payload{}, err: err}
	}
	decoded, err := managedresources.Decode(ctx, secrets, managedresources.DecodeOptions{
		Equivalences: u.mr.Spec.Equivalences,
		Cache:        u.Memory.documentCache(),
		IsClusterScoped: func(gvk schema.GroupVersionKind) bool {
			kind, _ := u.kind(ctx, gvk) // Like the resource manager, take an unknown kind to be namespaced.
			return kind.ClusterScoped
		},
	})
	if err != nil {
		return payload{Payload: &managedresources.Payload{}, missing: missing, err: err}
	}
	return payload{Payload: decoded, missing: missing}
}

func (u *payloadUpdate) secretsOf(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (secrets []*corev1.Secret, missing []string, _ error) {
	for _, ref := range mr.Spec.SecretRefs {
		switch secret, err := u.secret(ctx, ref.Name); {
		case err != nil:
			return nil, nil, fmt.Errorf("reading Secret %q: %w", ref.Name, err)
		case secret == nil:
			missing = append(missing, ref.Name)
		default:
			secrets = append(secrets, secret)
		}
	}
	return secrets, missing, nil
}

func (u *payloadUpdate) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	return u.secrets.get(name, func() (*corev1.Secret, error) { return u.Cluster.Secret(ctx, u.mr.Namespace, name) })
}

func (u *payloadUpdate) kind(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	return u.kinds.get(gvk, func() (Kind, error) { return u.target.Kind(ctx, gvk) })
}

func (u *payloadUpdate) live(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	return u.objects.get(ref, func() (*unstructured.Unstructured, error) { return u.target.Get(ctx, ref) })
}

// movesTarget reports whether the class changes. The old resource manager then deletes everything, and the new one
// starts afresh.
func (u *payloadUpdate) movesTarget() bool {
	return ptr.Deref(u.old.Spec.Class, "") != ptr.Deref(u.mr.Spec.Class, "")
}

// relabels reports whether the injected labels change, and with them every object and pod template.
func (u *payloadUpdate) relabels() bool {
	return !maps.Equal(u.old.Spec.InjectLabels, u.mr.Spec.InjectLabels)
}

// condition returns one of the stored ManagedResource's conditions, or the zero value.
func (u *payloadUpdate) condition(typ gardencorev1beta1.ConditionType) gardencorev1beta1.Condition {
	return health.FindCondition(u.old.Status.Conditions, typ)
}

// vouched reports whether the status says that the stored payload is applied.
func (u *payloadUpdate) vouched() bool {
	return u.condition(resourcesv1alpha1.ResourcesApplied).Status == gardencorev1beta1.ConditionTrue && u.old.Status.ObservedGeneration == u.old.Generation
}

// isStored reports whether the stored payload has a document with the same bytes.
func (u *payloadUpdate) isStored(document managedresources.Source) bool {
	// The final line break depends on whether another document follows.
	text := func(source managedresources.Source) string { return string(bytes.TrimRight(source.Bytes, "\r\n")) }
	if u.stored == nil {
		u.stored = map[string]bool{}
		for _, obj := range u.before.Objects {
			u.stored[text(obj.Source)] = true
		}
		for _, defect := range u.before.Defects {
			u.stored[text(defect.Source)] = true
		}
	}
	return u.stored[text(document)]
}

const alreadyStored = "the stored payload has the same defect"

// oldDefect returns the excuse for a defect that the stored payload has, or may have.
func (u *payloadUpdate) oldDefect(stored bool) string {
	switch {
	case stored:
		return alreadyStored
	case u.before.err != nil:
		return "the stored payload could not be read, and may have the same defect"
	default:
		return ""
	}
}

// judged reports whether the resource manager keeps the object in line with its manifest.
func judged(obj metav1.Object) bool {
	return !resourcemanager.Ignores(obj) && !resourcemanager.Releases(obj)
}

// worthSaying reports whether an error is news. Some ManagedResources meet an unknown or sleeping target on every
// update, and every update in files meets the lack of dry runs.
func worthSaying(err error) bool {
	return err != nil && !errors.Is(err, ErrUnknownTarget) && !errors.Is(err, health.ErrHibernated) && !errors.Is(err, ErrNoDryRun)
}

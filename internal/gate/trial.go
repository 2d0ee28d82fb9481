package gate

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// trial is the outcome of applying one object as the resource manager would, as far as that can be found out.
type trial struct {
	*managedresources.Object
	// live is nil if the object is new or could not be read. sent is nil if no request could be made.
	live, sent *unstructured.Unstructured
	// malformed is set if the object fails before any validation.
	malformed *refusal
	// answered is set if the API server has accepted the object, or refused it for these reasons.
	answered bool
	refusals []refusal
	// err is why there is no answer.
	err error
	// old is set if the same document fails in the same way in the stored payload.
	old bool
}

// trials tries every object, once. Only those whose request changes are sent to the target.
func (u *payloadUpdate) trials(ctx context.Context) []trial {
	tried, _ := u.tried.get(struct{}{}, func() ([]trial, error) { return u.tryAll(ctx), nil })
	return tried
}

// tryAll may run while the verdict begins. So it must not use the Gate or the ManagedResource's metadata, which change then.
func (u *payloadUpdate) tryAll(ctx context.Context) []trial {
	changed := map[*managedresources.Object]bool{}
	for _, change := range u.changes {
		changed[change.New] = true
	}
	objects := slices.DeleteFunc(slices.Clone(u.after.Objects), func(obj *managedresources.Object) bool { return !judged(obj) })
	tried := make([]trial, len(objects))
	vouched, resendsAll := u.vouched(), u.relabels() || u.movesTarget()
	var open []*trial
	for i, obj := range objects {
		tried[i] = trial{Object: obj, old: !changed[obj]}
		// What the resource manager has applied as it is needs no second look.
		if _, applied := u.listed[obj]; changed[obj] || resendsAll || !applied || !vouched {
			open = append(open, &tried[i])
		}
	}
	each(open, func(_ int, t *trial) {
		if t.malformed = u.malformed(t.Object); t.malformed == nil && (changed[t.Object] || resendsAll) {
			// A document that applies today fails only because of the update.
			t.old = t.old && !vouched
			u.try(ctx, t)
		}
	})
	return tried
}

// malformed finds what fails whatever the target holds.
func (u *payloadUpdate) malformed(obj *managedresources.Object) *refusal {
	ref := obj.Ref()
	if strings.ContainsAny(ref.Name, "/%") || ref.Name == "." || ref.Name == ".." {
		return &refusal{field: "metadata.name", reason: "cannot be part of a URL"}
	}
	if ref.Namespace != "" && len(validation.IsDNS1123Label(ref.Namespace)) > 0 {
		return &refusal{field: "metadata.namespace", reason: "is no valid name for a namespace"}
	}
	return wrongType(resourcemanager.CheckTypes(&u.mr.Spec, obj.Unstructured))
}

func wrongType(err *resourcemanager.TypeError) *refusal {
	if err == nil {
		return nil
	}
	return &refusal{field: err.Field, reason: resourcemanager.WrongType}
}

func (u *payloadUpdate) try(ctx context.Context, t *trial) {
	kind, err := u.kind(ctx, t.GroupVersionKind())
	if err != nil || !kind.Served {
		return // unknown-kind reports both.
	}
	if t.live, t.err = u.live(ctx, t.Ref()); t.err != nil {
		if apierrors.IsForbidden(t.err) && !u.target.MayDryRun(ctx, t.GroupVersionKind()) {
			t.err = ErrNoDryRun
		}
		return
	}
	u.send(ctx, t, u.apply(t.Object, t.live))

	// A controller may write the object's status at any moment.
	for attempt := 0; attempt < 3 && (apierrors.IsConflict(t.err) || apierrors.IsAlreadyExists(t.err)); attempt++ {
		if t.live, t.err = u.target.Get(ctx, t.Ref()); t.err == nil {
			u.send(ctx, t, u.apply(t.Object, t.live))
		}
	}
	if t.live == nil || len(t.refusals) == 0 {
		return
	}
	if slices.ContainsFunc(t.refusals, func(r refusal) bool { return r.field == "spec.replicas" }) {
		u.sendIfAutoscaled(ctx, t)
	}
	if len(t.refusals) > 0 && t.isRecreated() {
		u.send(ctx, t, u.apply(t.Object, nil))
		// The API server validates before it notices that the name is taken.
		if apierrors.IsAlreadyExists(t.err) {
			t.answered, t.err = true, nil
		}
	}
}

func (u *payloadUpdate) sendIfAutoscaled(ctx context.Context, t *trial) {
	apply := u.apply(t.Object, t.live)
	if apply.Autoscaled, t.err = u.target.IsAutoscaled(ctx, t.Ref()); t.err != nil {
		t.answered, t.refusals = false, nil
	} else if apply.Autoscaled {
		u.send(ctx, t, apply)
	}
}

// isRecreated reports whether a refused update ends in a new object.
func (t *trial) isRecreated() bool {
	return t.live.GetDeletionTimestamp() != nil || resourcemanager.MayRecreate(t.sent, t.live)
}

func (u *payloadUpdate) send(ctx context.Context, t *trial, apply resourcemanager.Apply) {
	sent, typeErr := apply.Request()
	t.answered, t.refusals, t.err = false, nil, nil
	if t.malformed = wrongType(typeErr); t.malformed != nil {
		return
	}
	t.sent = sent
	err := u.target.DryRun(ctx, sent, apply.Live == nil)
	if t.refusals = refusalsIn(err, t.Unstructured); err == nil || len(t.refusals) > 0 {
		t.answered = true
	} else {
		t.err = err
	}
}

// apply gathers the resource manager's input for one object of the new payload.
func (u *payloadUpdate) apply(obj *managedresources.Object, live *unstructured.Unstructured) resourcemanager.Apply {
	apply := resourcemanager.Apply{Spec: &u.mr.Spec, Manifest: obj.Unstructured, Live: live}
	if entry, ok := u.listed[u.after.Find(obj.Ref())]; ok {
		apply.Labels, apply.Annotations = entry.Labels, entry.Annotations
	} else if stored := u.before.Find(obj.Ref()); stored != nil {
		apply.Labels, apply.Annotations = stored.GetLabels(), stored.GetAnnotations()
	}
	return apply
}

// storedRequest returns what the stored payload would send for an object, or nil.
func (u *payloadUpdate) storedRequest(stored *managedresources.Object, live *unstructured.Unstructured) *unstructured.Unstructured {
	if stored == nil {
		return nil
	}
	sent, _ := resourcemanager.Apply{Spec: &u.old.Spec, Manifest: stored.Unstructured, Live: live}.Request()
	return sent
}

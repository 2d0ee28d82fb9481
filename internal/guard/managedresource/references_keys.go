package managedresource

import (
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
)

// doubtOfKey says why a missing key proves nothing. filledIn is set if the live object shows that somebody adds it.
func doubtOfKey(ctx context.Context, u *update, r reference) (doubt string, filledIn bool) {
	d := u.Desired()
	from, stored := d.After.FromPayload(r.to), d.Before.FromPayload(r.to)
	if !from.Exists() {
		return "the object is not the payload's to keep up to date", false
	}
	if keys := d.After.KeysOf(from); !keys.Immutable {
		if stored.Exists() && !d.Before.KeysOf(stored).Lacks(r.need.Key) {
			if keys.IsPlaceholder() && rollout.SuspectsOf(u.Old, u.Now).Has(key(r.user.Ref())) {
				return "this may be a rollback to an empty object that a controller fills in", false
			}
		} else if doubt, filledIn = doubtOfFilling(ctx, u, r, stored.Exists(), keys); doubt != "" || filledIn {
			return doubt, filledIn
		}
	}
	switch {
	case !r.user.Own:
		return "the workload is not the payload's, and may be updated next", false
	case podspec.IsIdle(r.user.Unstructured):
		return "the workload starts no pods for now", false
	case lackedKeyBefore(ctx, d, r):
		return "the workload lacks that key already", false
	default:
		return "", false
	}
}

// doubtOfFilling is doubtOfKey for a mutable object to which the stored payload has not given the key.
func doubtOfFilling(ctx context.Context, u *update, r reference, isStored bool, keys podspec.Keys) (doubt string, filledIn bool) {
	live, err := u.Live(ctx, r.to)
	hasKey := live != nil && !u.Desired().After.KeysOf(desired.Object{Unstructured: live}).Lacks(r.need.Key)
	switch {
	case plan.IsUnexpected(err), err != nil && isStored:
		return fmt.Sprintf("a controller may fill it in, and the live object could not be read (%s)", text.Cause(err)), false
	case hasKey && isStored && resourcemanager.IsApplied(u.Old):
		return "", true
	case hasKey:
		// It may also be left from a payload that is yet to be replaced.
		return "the live object has the key, which a controller may have filled in", false
	case keys.IsPlaceholder():
		return "the object is empty, and a controller may fill it in", false
	default:
		return "", false
	}
}

// lackedKeyBefore reports whether the workload already waits for such a key. It overlooks the object's name, because
// Gardener renames a ConfigMap or Secret with every change of its content.
func lackedKeyBefore(ctx context.Context, d *desired.Update, r reference) bool {
	old := d.Predecessor(ctx, r.user)
	return old.Exists() && slices.ContainsFunc(podspec.Needs(podspec.Of(old.Unstructured)), func(need podspec.Need) bool {
		if need.Kind != r.need.Kind || need.Key != r.need.Key || need.Optional {
			return false
		}
		obj, err := d.Before.Get(ctx, workload.RefOf(need, old.GetNamespace()))
		return err == nil && (!obj.Exists() || d.Before.KeysOf(obj).Lacks(need.Key))
	})
}

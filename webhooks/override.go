package webhooks

import (
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/status"
)

// orOverrideEdited also lets through every edit of an override, or else its record could be forged on an object that is
// ignored for a moment. A hook of its own would make the API server evaluate one more condition for each rollout.
func orOverrideEdited(conditions []match.Condition) []match.Condition {
	for i := range conditions {
		conditions[i].Expression = match.Any("("+conditions[i].Expression+")", match.OverrideEdited)
	}
	return conditions
}

// recordSetter returns the patch that names who has set the override, in place of whatever the request says of that. It
// also makes the change in updated, so that a later patch knows how much room the annotations have left.
func recordSetter(env *guard.Env, old, updated client.Object) status.Patch {
	const key = v1alpha1.AnnotationOverrideBy
	present, wanted := updated.GetAnnotations(), map[string]string{key: gate.RecordSetter(old, updated, env.User, env.Now)}
	if wanted[key] == present[key] {
		return nil
	}
	if !status.AnnotationsFit(present, wanted) {
		wanted[key] = ""
	}
	patched := labels.Merge(present, wanted)
	if wanted[key] == "" {
		delete(patched, key)
	}
	updated.SetAnnotations(patched)
	return status.PatchAnnotations(present, wanted)
}

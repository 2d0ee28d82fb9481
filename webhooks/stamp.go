package webhooks

import (
	"context"
	"encoding/json"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
)

func stamp[T any, P object[T]](record func(*gate.Gate, context.Context, *T, *T) *v1alpha1.Rollout) handler {
	return func(ctx context.Context, r review) (admission.Response, error) {
		old, updated, err := decode[T](r)
		if err != nil {
			return admission.Response{}, err
		}
		rollout, err := contain(ctx, func() *v1alpha1.Rollout { return record(r.gate, ctx, old, updated) })
		if err != nil {
			log.FromContext(ctx).Error(err, "Recording the rollout as unknown")
			rollout = r.gate.BlindStamp()
		}
		if rollout == nil {
			return admission.Allowed(""), nil
		}
		encoded, err := json.Marshal(rollout)
		if err != nil {
			return admission.Response{}, err
		}
		return admission.Patched("", annotate(P(updated), v1alpha1.AnnotationRollout, string(encoded))...), nil
	}
}

// annotate returns the least patch that sets an annotation. A patch that does not apply fails the request whatever
// the failure policy, and so does one that takes the annotations past their size limit.
func annotate(obj metav1.Object, key, value string) []jsonpatch.Operation {
	annotations := obj.GetAnnotations()
	switch {
	case len(annotations) == 0:
		return []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations", map[string]string{key: value})}
	case annotations[key] == value, apivalidation.ValidateAnnotationsSize(labels.Merge(annotations, labels.Set{key: value})) != nil:
		return nil
	default:
		return []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations/"+strings.ReplaceAll(key, "/", "~1"), value)}
	}
}

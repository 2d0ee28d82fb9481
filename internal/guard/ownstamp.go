package guard

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/rollout"
)

// OwnStamp returns the object's stamp if it may count as evidence on releases, and else an empty one.
func (e *Env) OwnStamp(obj metav1.Object) v1alpha1.Rollout {
	if stamp := rollout.StampOn(obj); rollout.BelongsTo(stamp, obj) {
		return stamp
	}
	return v1alpha1.Rollout{}
}

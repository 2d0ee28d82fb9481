package guard

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/rollout"
)

// OwnStamp returns the object's stamp if it may count as evidence on releases, and else an empty one. It may if the
// webhook has signed it for this object. The signature covers only At, Before, Generation, Brought and Omitted.
func (e *Env) OwnStamp(obj metav1.Object) v1alpha1.Rollout {
	switch stamp := rollout.StampOn(obj); {
	case len(stamp.Brought) == 0 && stamp.Generation == 0:
		// There is no stamp, or a blind one, which claims nothing.
	case !e.Signer.Verify(obj, stamp):
		e.countIgnored(obj, stamp)
	case rollout.BelongsTo(stamp, obj):
		return stamp
	}
	return v1alpha1.Rollout{}
}

// countIgnored leaves out old stamps on old objects. Thousands of those may date from before the key, and would be
// counted again at every start.
func (e *Env) countIgnored(obj metav1.Object, stamp v1alpha1.Rollout) {
	recently := e.Now.Add(-time.Hour)
	if stamp.At.Time.Before(recently) && obj.GetCreationTimestamp().Time.Before(recently) || !e.Signer.Reject(obj) {
		return
	}
	signature := "wrong"
	if stamp.Signature == "" {
		signature = "missing"
	}
	metrics.IgnoredStamps.WithLabelValues(signature).Inc()
}

package retry

import (
	"encoding/json"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// note is the annotation that records a Shoot's retries. It is written before the retry, so that none goes uncounted.
type note struct {
	// At and Generation are those of the Shoot before the last retry, which raises its generation.
	At         metav1.Time `json:"at"`
	Generation int64       `json:"generation"`
	Count      int         `json:"count"`
}

// noteOn returns an empty note if the Shoot's is missing or garbled.
func noteOn(shoot *gardencorev1beta1.Shoot) (n note) {
	if encoded, found := shoot.Annotations[v1alpha1.AnnotationRetried]; !found || json.Unmarshal([]byte(encoded), &n) != nil || n.Count < 1 {
		return note{}
	}
	return n
}

// made returns how many retries the Shoot has had. The last noted one was never sent if the generation is still the same.
func (n note) made(shoot *gardencorev1beta1.Shoot) int {
	if n.Count > 0 && n.Generation == shoot.Generation {
		return n.Count - 1
	}
	return n.Count
}

// hasEnded reports whether the noted retry has succeeded or has failed for good.
func (n note) hasEnded(shoot *gardencorev1beta1.Shoot) bool {
	op := shoot.Status.LastOperation
	return shoot.Status.ObservedGeneration > n.Generation && op != nil &&
		(op.State == gardencorev1beta1.LastOperationStateSucceeded || op.State == gardencorev1beta1.LastOperationStateFailed)
}

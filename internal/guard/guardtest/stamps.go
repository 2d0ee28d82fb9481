package guardtest

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/rollout"
)

// Signer returns a new one with the key that all fixtures share.
func Signer() *rollout.Signer { return rollout.NewSigner([]byte("the key of all tests")) }

// SignStamp puts a stamp on an object as the webhook would, and keeps its other annotations. The object must have its
// final namespace, name and UID.
func SignStamp(obj metav1.Object, stamp v1alpha1.Rollout) {
	stamp.Signature = Signer().Signature(obj, stamp)
	encoded, err := json.Marshal(stamp)
	utilruntime.Must(err)
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{v1alpha1.AnnotationRollout: string(encoded)}))
}

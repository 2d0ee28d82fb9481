package rollout

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// HasPassed reports whether the submitted object has a new stamp which says that this very update had no finding.
// The stamp names the stored object's resourceVersion, so one that was copied from an earlier update does not count.
//
// It looks at the text because HasPassedCEL must agree with it, and CEL cannot parse JSON. No other value in a stamp
// can pose as the key, since JSON escapes its quotes.
func HasPassed(old, updated metav1.Object) bool {
	stamp := updated.GetAnnotations()[v1alpha1.AnnotationRollout]
	return stamp != old.GetAnnotations()[v1alpha1.AnnotationRollout] && strings.Contains(stamp, `"passed":"`+old.GetResourceVersion()+`"`)
}

// HasPassedCEL is HasPassed as an expression for a webhook's match conditions.
const HasPassedCEL = `oldObject != null && object` + stampCEL + ` != oldObject` + stampCEL +
	` && object` + stampCEL + `.contains('"passed":"' + oldObject.metadata.resourceVersion + '"')`

const stampCEL = `.metadata.?annotations[?"` + v1alpha1.AnnotationRollout + `"].orValue("")`

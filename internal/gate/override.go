package gate

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// IsOverridden reports whether the object's override holds.
func (g *Gate) IsOverridden(obj metav1.Object) bool {
	excuse, _ := g.override(subject{ObjectMeta: &metav1.ObjectMeta{Annotations: obj.GetAnnotations()}})
	return excuse != ""
}

// override returns the excuse that the object's override gives, or else a sentence on why it does not count.
func (g *Gate) override(s subject) (excuse, flaw string) {
	value, ok := s.Annotations[v1alpha1.AnnotationOverrideUntil]
	if !ok {
		return "", ""
	}
	reason := strings.TrimSpace(s.Annotations[v1alpha1.AnnotationOverrideReason])
	until, err := time.Parse(time.RFC3339, value)
	switch {
	case err != nil:
		flaw = v1alpha1.AnnotationOverrideUntil + " is not an RFC 3339 time"
	case !until.After(g.Now):
		flaw = fmt.Sprintf("it ended %s ago", g.age(until))
	case until.Sub(g.Now) > v1alpha1.MaxOverride:
		flaw = "it ends more than 24 hours from now"
	case reason == "":
		flaw = v1alpha1.AnnotationOverrideReason + " is missing"
	default:
		return fmt.Sprintf("an override holds until %s (%q)", until.UTC().Format(time.RFC3339), shorten(reason)), ""
	}
	return "", "The object's override does not count: " + flaw + ".\n"
}

func wayOut(s subject) string {
	if !s.exists {
		return fmt.Sprintf("To create it anyway, annotate it with %s and %s.", v1alpha1.AnnotationOverrideUntil, v1alpha1.AnnotationOverrideReason)
	}
	return fmt.Sprintf(`To go ahead anyway, run: kubectl healthgate override %s -n %s --for 1h --reason "..."`,
		shellQuote(s.resource+"/"+s.Name), shellQuote(s.Namespace))
}

package gate

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/text"
)

// IsOverridden reports whether the object's override holds.
func IsOverridden(obj metav1.Object, now time.Time) bool { return Override(obj, now) != "" }

// Override describes the object's override if it holds.
func Override(obj metav1.Object, now time.Time) string {
	holds, _ := override(obj, now)
	return holds
}

// Flaw returns a line that says why the object's override does not count, if it has such a one. whose starts the line.
func Flaw(whose string, obj metav1.Object, now time.Time) string {
	if _, flaw := override(obj, now); flaw != "" {
		return whose + " override does not count: " + flaw + ".\n"
	}
	return ""
}

func override(obj metav1.Object, now time.Time) (holds, flaw string) {
	value, ok := obj.GetAnnotations()[v1alpha1.AnnotationOverrideUntil]
	if !ok {
		return "", ""
	}
	reason := strings.TrimSpace(obj.GetAnnotations()[v1alpha1.AnnotationOverrideReason])
	until, err := time.Parse(time.RFC3339, value)
	switch {
	case err != nil:
		flaw = v1alpha1.AnnotationOverrideUntil + " is not an RFC 3339 time"
	case !until.After(now):
		flaw = fmt.Sprintf("it ended %s ago", duration.HumanDuration(now.Sub(until)))
	case until.Sub(now) > v1alpha1.MaxOverride:
		flaw = "it ends more than 24 hours from now"
	case reason == "":
		flaw = v1alpha1.AnnotationOverrideReason + " is missing"
	default:
		return fmt.Sprintf("an override holds until %s (%q)", until.UTC().Format(time.RFC3339), text.Shorten(reason)), ""
	}
	return "", flaw
}

func wayOut(s Subject) string {
	if !s.Exists {
		return fmt.Sprintf("To create it anyway, annotate it with %s and %s.", v1alpha1.AnnotationOverrideUntil, v1alpha1.AnnotationOverrideReason)
	}
	return "To go ahead anyway, run: " + OverrideCommand(s.Resource, s)
}

// WayOutInFile is the way out of a verdict for which no cluster was read, so that an override there would change nothing.
func WayOutInFile(obj metav1.Object, now time.Time) string {
	return Flaw("The object's", obj, now) + fmt.Sprintf("To go ahead anyway, annotate it in its file with %s (an RFC 3339 time within 24 hours) and %s.",
		v1alpha1.AnnotationOverrideUntil, v1alpha1.AnnotationOverrideReason)
}

// OverrideCommand returns the command line that overrides an object. resource is how a command line names its kind.
func OverrideCommand(resource string, obj metav1.Object) string {
	return fmt.Sprintf(`kubectl healthgate override %s -n %s --for 1h --reason "..."`, text.ShellQuote(resource+"/"+obj.GetName()), text.ShellQuote(obj.GetNamespace()))
}

package shoot

import (
	"regexp"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/status"
)

// apiServerFailures are gardenlet's reasons for an API server that does not answer, or answers with an error.
var apiServerFailures = []string{"APIServerDown", "HealthzRequestFailed", "HealthzRequestError"}

// isPardonedOutage reports whether gardenlet has found the API server down, but says Progressing. It does so during an
// operation, and within the threshold that a landscape may set.
func isPardonedOutage(c gardencorev1beta1.Condition) bool {
	return c.Type == gardencorev1beta1.ShootAPIServerAvailable && c.Status == gardencorev1beta1.ConditionProgressing && slices.Contains(apiServerFailures, c.Reason)
}

// ControlPlaneHealthy also covers much that a new node does not need. Only its reason and message tell.
var (
	// These are an extension's report, and the state of a ManagedResource in the control plane's namespace.
	sideReasons = regexp.MustCompile(`UnhealthyReport$|^(Apply|Decoding|Deletion)|^(OutdatedStatus|ProgressingRolloutStuck|MissingManagedResourceCondition|CannotReadSecret)$`)
	// These are an autoscaler, an object of such a ManagedResource, which is named with its namespace, and etcd's backup.
	sideMessages = regexp.MustCompile(`^Deployment "(cluster-autoscaler"|vpa-)|^\w+ "[^"]*/[^"]+" is unhealthy|^Required \w+ "|: backup for etcd `)
)

// keepsNodesOut reports whether the condition, when it is False, is about something that a new node needs.
func keepsNodesOut(c gardencorev1beta1.Condition) bool {
	return c.Type == gardencorev1beta1.ShootAPIServerAvailable ||
		c.Type == gardencorev1beta1.ShootControlPlaneHealthy && !sideReasons.MatchString(c.Reason) && !sideMessages.MatchString(c.Message)
}

// controlPlaneDownSince returns when the present outage of the control plane began, or zero. Each of gardenlet's
// pardons resets a condition's transition time, in many landscapes every hour, so an annotation keeps the first one.
func controlPlaneDownSince(shoot *gardencorev1beta1.Shoot) (since time.Time) {
	noted, _ := time.Parse(time.RFC3339, shoot.Annotations[v1alpha1.AnnotationControlPlaneDownSince]) // Zero if there is none.
	for _, c := range shoot.Status.Conditions {
		if keepsNodesOut(c) && c.Status != gardencorev1beta1.ConditionTrue {
			since = status.Earliest(status.Earliest(since, noted), status.FalseSince(c))
		}
	}
	return since
}

// downSinceAnnotation returns the value for that annotation, which is empty while the control plane is up.
func downSinceAnnotation(shoot *gardencorev1beta1.Shoot) string {
	return asAnnotation(controlPlaneDownSince(shoot))
}

// asAnnotation is empty for the zero time, which removes the annotation.
func asAnnotation(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

// NodesAreFailing reports whether EveryNodeReady is False, or would be without gardenlet's pardon. Everyday scaling
// makes it Progressing too.
func NodesAreFailing(shoot *gardencorev1beta1.Shoot) bool {
	c := health.FindCondition(shoot.Status.Conditions, gardencorev1beta1.ShootEveryNodeReady)
	return c.Status == gardencorev1beta1.ConditionFalse || c.Status == gardencorev1beta1.ConditionProgressing && !strings.HasPrefix(c.Reason, "NodesScaling")
}

// IsDown reports whether the Shoot is Unhealthy, or would be without gardenlet's pardon of its API server.
func IsDown(shoot *gardencorev1beta1.Shoot) bool {
	return health.Shoot(shoot).State == health.Unhealthy || slices.ContainsFunc(shoot.Status.Conditions, isPardonedOutage)
}

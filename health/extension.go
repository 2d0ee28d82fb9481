package health

import (
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// operatedObject reads the kinds that report the operations of Gardener's controllers.
type operatedObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration int64                            `json:"observedGeneration"`
		LastOperation      *gardencorev1beta1.LastOperation `json:"lastOperation"`
		LastError          *gardencorev1beta1.LastError     `json:"lastError"`
		Conditions         conditions                       `json:"conditions"`
	} `json:"status"`
}

// An extension resource is unhealthy from a failed operation until the next that succeeds, or when its extension reports
// a failed health check.
func extension(e *operatedObject) Status {
	op := e.Status.LastOperation
	_, requested := e.Annotations[v1beta1constants.GardenerOperation]
	requestedAt, _ := time.Parse(time.RFC3339Nano, e.Annotations[v1beta1constants.GardenerTimestamp])
	switch failure := e.Status.LastError; {
	case failure != nil:
		// The error stays while the next attempt is Processing.
		return is(Unhealthy, "OperationFailed", "its last operation has failed: %s", failure.Description).
			since(ptr.Deref(failure.LastUpdateTime, metav1.Time{}).Time)
	case op == nil:
		return is(Progressing, "Pending", "waiting for the first operation")
	case op.State == gardencorev1beta1.LastOperationStateFailed, op.State == gardencorev1beta1.LastOperationStateError:
		return operation(op, Unhealthy)
	case op.State != gardencorev1beta1.LastOperationStateSucceeded:
		return operation(op, Progressing)
	case e.Status.ObservedGeneration < e.Generation:
		return notObserved(e.Generation)
	case requested, requestedAt.Truncate(time.Second).After(op.LastUpdateTime.Time):
		return is(Progressing, "OperationRequested", "its controller has not yet started the requested operation")
	}

	reports := []Status{operation(op, Healthy)}
	for _, c := range e.Status.Conditions {
		// A check of the policy may look at the object that it writes to, and would then keep itself False.
		if isHealthReport(c.Type) && !strings.HasPrefix(c.Reason, v1alpha1.ReasonPrefix) {
			reports = append(reports, c.means(c.gardenerState()))
		}
	}
	return worstOf(reports...)
}

// isHealthReport picks the conditions that gardenlet carries from an extension resource to its Shoot.
func isHealthReport(typ string) bool {
	switch gardencorev1beta1.ConditionType(typ) {
	case gardencorev1beta1.ShootControlPlaneHealthy, gardencorev1beta1.ShootEveryNodeReady,
		gardencorev1beta1.ShootSystemComponentsHealthy, gardencorev1beta1.ShootObservabilityComponentsHealthy:
		return true
	default:
		return false
	}
}

func (c condition) gardenerState() State {
	if state, known := gardenerStates[gardencorev1beta1.ConditionStatus(c.Status)]; known {
		return state
	}
	return Unknown
}

// allTrue judges by Gardener conditions that must all be there and True.
func (list conditions) allTrue(types ...string) Status {
	statuses := make([]Status, len(types))
	for i, typ := range types {
		if c := list.get(typ); c.absent() {
			statuses[i] = c.decides("the condition " + typ)
		} else {
			statuses[i] = c.means(c.gardenerState())
		}
	}
	return worstOf(statuses...)
}

func controllerInstallation(c *conditioned) Status {
	status := c.Status.Conditions.allTrue("Healthy", "Valid", "Installed")
	if progressing := c.Status.Conditions.get("Progressing"); progressing.isTrue() {
		return worstOf(status, progressing.means(Progressing))
	}
	return status
}

func managedSeed(m *operatedObject, now time.Time) Status {
	if m.Status.ObservedGeneration < m.Generation {
		return notObserved(m.Generation)
	}
	status := m.Status.Conditions.allTrue("SeedRegistered", "ShootReconciled")
	if status.State == Unhealthy {
		// ShootReconciled is False during every operation on the Shoot.
		return status.afterPatience(now)
	}
	return status
}

package gardenlet

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-base/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// identity has this program's version, since Gardener takes a Shoot for Failed only if the same version failed.
var identity = gardencorev1beta1.Gardener{ID: "stand-in", Name: "gardenlet", Version: version.Get().GitVersion}

// patchStatus takes only the status from the answer. The operation goes on with the spec that it began with.
func patchStatus(ctx context.Context, c client.Client, shoot *gardencorev1beta1.Shoot, change func(*gardencorev1beta1.ShootStatus)) error {
	changed := shoot.DeepCopy()
	change(&changed.Status)
	if err := c.Status().Patch(ctx, changed, client.StrategicMergeFrom(shoot)); err != nil {
		return err
	}
	shoot.ResourceVersion, shoot.Status = changed.ResourceVersion, changed.Status
	return nil
}

func lastOperation(of gardencorev1beta1.LastOperationType, state gardencorev1beta1.LastOperationState, description string) *gardencorev1beta1.LastOperation {
	return &gardencorev1beta1.LastOperation{Type: of, State: state, Description: description, LastUpdateTime: metav1.Now()}
}

// reportWaitForSeed starts no retry cycle, so the wait never makes a Shoot Failed.
func (r *operator) reportWaitForSeed(ctx context.Context, shoot *gardencorev1beta1.Shoot, operationType gardencorev1beta1.LastOperationType) error {
	return patchStatus(ctx, r.client, shoot, func(status *gardencorev1beta1.ShootStatus) {
		status.LastOperation = lastOperation(operationType, gardencorev1beta1.LastOperationStateError,
			fmt.Sprintf("The operation waits for the seed's condition %s.", gardencorev1beta1.SeedSystemComponentsHealthy))
	})
}

// reportStart keeps lastErrors. A new generation, which a deletion makes too, gets a new deadline.
func (r *operator) reportStart(ctx context.Context, shoot *gardencorev1beta1.Shoot, operationType gardencorev1beta1.LastOperationType) error {
	project, err := gardenerutils.ProjectForNamespaceFromReader(ctx, r.client, shoot.Namespace)
	if err != nil {
		return fmt.Errorf("finding the Project of namespace %q: %w", shoot.Namespace, err)
	}
	status := &shoot.Status
	if status.RetryCycleStartTime == nil || status.ObservedGeneration != shoot.Generation {
		status.RetryCycleStartTime = new(metav1.Now())
	}
	status.TechnicalID, status.UID = gardenerutils.ComputeTechnicalID(project.Name, shoot), shoot.UID
	status.Gardener, status.ObservedGeneration = identity, shoot.Generation
	status.LastOperation = lastOperation(operationType, gardencorev1beta1.LastOperationStateProcessing, "The operation has begun.")
	return r.client.Status().Update(ctx, shoot)
}

func (r *operator) reportFailure(ctx context.Context, shoot *gardencorev1beta1.Shoot, failure *helper.WrappedLastErrors) error {
	return patchStatus(ctx, r.client, shoot, func(status *gardencorev1beta1.ShootStatus) {
		status.LastErrors = failure.LastErrors
		last := status.LastOperation
		if last == nil {
			return
		}
		last.State, last.Description, last.LastUpdateTime = gardencorev1beta1.LastOperationStateError, failure.Description, metav1.Now()
		if helper.HasNonRetryableErrorCode(failure.LastErrors...) || utils.HasTimeElapsed(status.RetryCycleStartTime, r.retryDuration) {
			last.State, status.RetryCycleStartTime = gardencorev1beta1.LastOperationStateFailed, nil
		}
	})
}

// reportSuccess makes the conditions that are not False Progressing, until the health check that follows at once.
func (r *operator) reportSuccess(ctx context.Context, shoot *gardencorev1beta1.Shoot, operationType gardencorev1beta1.LastOperationType) error {
	return patchStatus(ctx, r.client, shoot, func(status *gardencorev1beta1.ShootStatus) {
		status.RetryCycleStartTime, status.LastErrors = nil, nil
		status.LastOperation = lastOperation(operationType, gardencorev1beta1.LastOperationStateSucceeded, "The operation has succeeded.")
		status.LastOperation.Progress = 100
		if operationType == gardencorev1beta1.LastOperationTypeDelete {
			return
		}
		for i, c := range status.Conditions {
			if c.Status != gardencorev1beta1.ConditionFalse && slices.Contains(gardenerutils.GetShootConditionTypes(false), c.Type) {
				status.Conditions[i].Status, status.Conditions[i].LastUpdateTime = gardencorev1beta1.ConditionProgressing, metav1.Now()
			}
		}
	})
}

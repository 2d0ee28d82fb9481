package shoot

import (
	"context"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/text"
)

// Exemption implements gate.Update.
func (u *update) Exemption(ctx context.Context, of gate.Class) gate.Exemption {
	return gate.Exemption{Reason: exemption(ctx, u, of)}
}

func exemption(ctx context.Context, u *update, of gate.Class) string {
	// The stages hold only maintenance, which no transition depends on, and many Shoots are hibernated whenever they are
	// maintained.
	if reason := InTransition(u.Old); reason != "" && of != gate.Stage {
		return reason
	}
	profile, err := u.Cluster.CloudProfile(ctx, u.Old)
	switch {
	case err != nil:
		return fmt.Sprintf("the update may be forced, and the cloud profile could not be read (%s)", text.Cause(err))
	case profile == nil:
		return ""
	default:
		return leavesExpiredVersion(u, profile)
	}
}

// IsBeingDeleted reports whether the Shoot's deletion has been asked for, or has begun.
func IsBeingDeleted(shoot *gardencorev1beta1.Shoot) bool {
	op := shoot.Status.LastOperation
	return shoot.DeletionTimestamp != nil || op != nil && op.Type == gardencorev1beta1.LastOperationTypeDelete
}

// InTransition names the operation in which Gardener redeploys a Shoot's components whatever their health. Holding
// one of them would strand the Shoot half-way. It is empty if there is no such operation.
func InTransition(shoot *gardencorev1beta1.Shoot) string {
	running := func(types ...gardencorev1beta1.LastOperationType) bool {
		op := shoot.Status.LastOperation
		return op != nil && op.State != gardencorev1beta1.LastOperationStateSucceeded && slices.Contains(types, op.Type)
	}
	wantedSeed, seed := shoot.Spec.SeedName, shoot.Status.SeedName

	switch {
	case IsBeingDeleted(shoot):
		return "the Shoot is being deleted"
	case running(gardencorev1beta1.LastOperationTypeRestore):
		return "the Shoot is being restored"
	case running(gardencorev1beta1.LastOperationTypeMigrate, gardencorev1beta1.LastOperationTypeLiveMigrate),
		// After a finished migration, the restoration is still to come.
		shoot.Status.LastOperation != nil && shoot.Status.LastOperation.Type == gardencorev1beta1.LastOperationTypeMigrate,
		wantedSeed != nil && seed != nil && *wantedSeed != *seed:
		return "the Shoot is being migrated"
	case shoot.Spec.Hibernation != nil && ptr.Deref(shoot.Spec.Hibernation.Enabled, false):
		return "the Shoot is hibernating"
	case shoot.Status.IsHibernated:
		return "the Shoot is waking up"
	case shoot.Status.Credentials != nil && shoot.Status.Credentials.Rotation != nil:
		return inRotation(shoot.Status.Credentials.Rotation)
	default:
		return ""
	}
}

var rollingPhases = []gardencorev1beta1.CredentialsRotationPhase{
	gardencorev1beta1.RotationPreparing, gardencorev1beta1.RotationPreparingWithoutWorkersRollout, gardencorev1beta1.RotationCompleting,
}

func inRotation(rotation *gardencorev1beta1.ShootCredentialsRotation) string {
	if ca := rotation.CertificateAuthorities; ca != nil && slices.Contains(rollingPhases, ca.Phase) {
		return "the Shoot's CA is being rotated"
	}
	if key := rotation.ServiceAccountKey; key != nil && slices.Contains(rollingPhases, key.Phase) {
		return "the Shoot's service account key is being rotated"
	}
	return ""
}

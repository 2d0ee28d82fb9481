package uninstall

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/remediation"
	"github.com/healthgate/healthgate/internal/roles"
)

func (u *uninstaller) liftPauses(ctx context.Context) error {
	if !u.roles.Has(roles.Remediation) {
		return nil
	}
	var errs []error
	for _, platform := range remediation.Platforms {
		errs = append(errs, u.liftPausesOf(ctx, platform))
	}
	return errors.Join(errs...)
}

func (u *uninstaller) liftPausesOf(ctx context.Context, platform *remediation.Platform) error {
	mapping, err := u.client.RESTMapper().RESTMapping(schema.GroupKind{Group: platform.Group, Kind: platform.Targets[0].Kind})
	if meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	scopes, err := platform.Scopes(ctx, u.client, mapping.GroupVersionKind.Version, "", nil)
	errs := []error{err}
	for _, scope := range scopes {
		// A MachineSet's pause may be recorded only on its MachineDeployment, so resume the MachineDeployment last.
		for _, target := range slices.Backward(scope.Objects) {
			if lifted := scope.Lift(target); !equality.Semantic.DeepEqual(target.Object, lifted.Object) {
				err := u.client.Patch(ctx, lifted, client.MergeFromWithOptions(target, client.MergeFromWithOptimisticLock{}))
				errs = append(errs, u.note(target.GetKind(), target, "resumed", err))
			}
		}
	}
	return errors.Join(errs...)
}

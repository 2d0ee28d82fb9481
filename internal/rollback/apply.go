package rollback

import (
	"context"
	"fmt"
	"maps"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/history"
)

// Apply gives the ManagedResource the target's Secrets and injected labels. It refuses if someone has changed the spec
// since it was read, since that may have been the fix.
func (s *Subject) Apply(ctx context.Context, t Target, options ...client.PatchOption) error {
	key := client.ObjectKeyFromObject(s)
	// The lock also catches writes of the status, which are frequent while pods crash.
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored := &resourcesv1alpha1.ManagedResource{}
		if err := s.client.Get(ctx, key, stored); err != nil {
			return err
		}
		if stored.UID != s.UID || stored.Generation != s.Generation {
			return RefusalError("someone has changed it meanwhile. Look at its history again")
		}
		return s.client.Patch(ctx, withPayload(stored, t.Payload), client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}), options...)
	})
	if err != nil {
		return fmt.Errorf("updating it: %w", err)
	}
	return nil
}

func withPayload(stored *resourcesv1alpha1.ManagedResource, payload history.Payload) *resourcesv1alpha1.ManagedResource {
	mr := stored.DeepCopy()
	mr.Spec.SecretRefs, mr.Spec.InjectLabels = make([]corev1.LocalObjectReference, len(payload.Secrets)), maps.Clone(payload.InjectLabels)
	for i, name := range payload.Secrets {
		mr.Spec.SecretRefs[i].Name = name
	}
	history.HoldSecrets(stored, mr)
	return mr
}

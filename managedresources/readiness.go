package managedresources

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// readiness decides for each new version of one ManagedResource whether it is ready.
type readiness struct {
	reader client.Reader
	// secrets are those last read, and payload is the outline of their content.
	secrets []*corev1.Secret
	payload *Payload
}

// obstacle returns why the ManagedResource is not ready, or nil.
func (r *readiness) obstacle(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) *WaitError {
	final := func(cause string, codes ...gardencorev1beta1.ErrorCode) *WaitError {
		err := because(mr, cause, codes...)
		err.final = true
		return err
	}
	switch {
	case mr.DeletionTimestamp != nil:
		return because(mr, "it is being deleted")
	case resourcemanager.Ignores(mr):
		return final("the resource manager is told to ignore it")
	}
	switch err := r.read(ctx, mr); {
	case errors.Is(err, ErrTooLarge):
		return final(err.Error(), gardencorev1beta1.ErrorConfigurationProblem)
	case apierrors.IsForbidden(err):
		return final(err.Error())
	case err != nil:
		failed := because(mr, err.Error())
		failed.unread = true
		return failed
	}
	if defect := r.defect(mr); defect != "" {
		return final(defect, gardencorev1beta1.ErrorConfigurationProblem)
	}

	condition := func(typ gardencorev1beta1.ConditionType) gardencorev1beta1.Condition {
		return health.FindCondition(mr.Status.Conditions, typ)
	}
	applied, healthy, progressing := condition(resourcesv1alpha1.ResourcesApplied), condition(resourcesv1alpha1.ResourcesHealthy), condition(resourcesv1alpha1.ResourcesProgressing)
	switch {
	case health.ApplyIsFailing(mr), applied.Reason == resourcesv1alpha1.ConditionDeletionPending:
		return because(mr, applied.Message, applied.Codes...)
	case applied.Status != gardencorev1beta1.ConditionTrue, mr.Status.ObservedGeneration != mr.Generation, ptr.Deref(mr.Status.SecretsDataChecksum, "") != r.checksum():
		return because(mr, "the resource manager has not applied the current payload")
	case healthy.Status == gardencorev1beta1.ConditionFalse:
		return because(mr, healthy.Message, healthy.Codes...)
	case progressing.Status == gardencorev1beta1.ConditionTrue:
		return because(mr, progressing.Message, progressing.Codes...)
	case healthy.Status != gardencorev1beta1.ConditionTrue, progressing.Status != gardencorev1beta1.ConditionFalse:
		return because(mr, "the resource manager has not checked the objects yet")
	default:
		return nil
	}
}

// read decodes the payload, unless its Secrets are the same as last time.
func (r *readiness) read(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (err error) {
	secrets := make([]*corev1.Secret, len(mr.Spec.SecretRefs))
	for i, ref := range mr.Spec.SecretRefs {
		secrets[i] = &corev1.Secret{}
		if err := r.reader.Get(ctx, client.ObjectKey{Namespace: mr.Namespace, Name: ref.Name}, secrets[i]); err != nil {
			return fmt.Errorf("reading its payload: %w", err)
		}
	}
	if r.payload == nil || !slices.EqualFunc(secrets, r.secrets, func(a, b *corev1.Secret) bool { return a.Name == b.Name && a.ResourceVersion == b.ResourceVersion }) {
		r.secrets = secrets
		r.payload, err = Outline(ctx, secrets, DecodeOptions{})
	}
	return err
}

// checksum computes the payload's checksum as the resource manager does, which hashes a key's stored bytes once for
// each of the key's objects.
func (r *readiness) checksum() string {
	sum := sha256.New()
	for _, obj := range r.payload.Objects {
		if !resourcemanager.Releases(obj) {
			i := slices.IndexFunc(r.secrets, func(secret *corev1.Secret) bool { return secret.Name == obj.Source.Secret })
			sum.Write(r.secrets[i].Data[obj.Source.Key])
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// defect names a configuration error of the current payload, if there is one.
func (r *readiness) defect(mr *resourcesv1alpha1.ManagedResource) string {
	if defects := r.payload.Defects; len(defects) > 0 {
		return fmt.Sprintf("%s: %s", defects[0].Source, defects[0].Problem)
	}
	for _, obj := range r.payload.Objects {
		if field, found := r.payload.Misfit(obj); found {
			return fmt.Sprintf("%s %q: %s %s", obj.GetKind(), obj.GetName(), field, resourcemanager.WrongType)
		}
	}
	// A failing resource manager leaves observedGeneration behind, so only the time tells whether its error is about
	// this payload or the last. It tries again within moments, and each attempt dates the condition anew.
	applied := health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied)
	if refused, ok := resourcemanager.ParseRefusal(applied.Message); ok && applied.Status == gardencorev1beta1.ConditionFalse && applied.LastTransitionTime.After(r.lastChange(mr)) {
		return fmt.Sprintf("%s %q: %s", refused.Kind, refused.Name, refused.Problem)
	}
	return ""
}

// lastChange returns a time, in whole seconds, after which neither the spec nor a Secret's data was written.
func (r *readiness) lastChange(mr *resourcesv1alpha1.ManagedResource) time.Time {
	last := mr.CreationTimestamp.Time
	note := func(obj metav1.Object, field string) {
		for _, entry := range obj.GetManagedFields() {
			if entry.Time != nil && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(field)) && entry.Time.After(last) {
				last = entry.Time.Time
			}
		}
	}
	note(mr, `"f:spec"`)
	for _, secret := range r.secrets {
		note(secret, `"f:data"`)
	}
	return last
}

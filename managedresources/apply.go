package managedresources

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/history"
)

// Outcome says what Apply did to the ManagedResource.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "created"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
)

// Apply writes the Secrets, and then the ManagedResource. It writes only what differs, and changes no Secret's
// content, so the running payload stays whole if the update is denied or fails. It keeps the replaced payload and the
// last healthy one from Gardener's garbage collector, for a rollback, and leaves all other Secrets to it.
func Apply(ctx context.Context, c client.Client, bundle *Bundle) (Outcome, error) {
	key := client.ObjectKeyFromObject(bundle.ManagedResource)
	stored := &resourcesv1alpha1.ManagedResource{}
	err := c.Get(ctx, key, stored)
	switch {
	case apierrors.IsNotFound(err):
		stored = nil
	case err != nil:
		return "", fmt.Errorf("reading ManagedResource %q: %w", key, err)
	case stored.DeletionTimestamp != nil:
		return "", fmt.Errorf("ManagedResource %q is being deleted", key)
	}
	for _, secret := range bundle.Secrets {
		if err := ensureSecret(ctx, c, secret); err != nil {
			return "", fmt.Errorf("writing Secret %q: %w", client.ObjectKeyFromObject(secret), err)
		}
	}

	wanted := bundle.Over(stored)
	switch {
	case stored == nil:
		if err := c.Create(ctx, wanted); err != nil {
			return "", fmt.Errorf("creating ManagedResource %q: %w", key, err)
		}
		return Created, nil
	case equality.Semantic.DeepEqual(stored, wanted):
		return Unchanged, nil
	}
	// A merge patch keeps the fields that this library does not know, and does not race with writes of the status.
	if err := c.Patch(ctx, wanted, client.MergeFrom(stored)); err != nil {
		return "", fmt.Errorf("updating ManagedResource %q: %w", key, err)
	}
	return Updated, releaseSecrets(ctx, c, stored, wanted)
}

// Over returns the ManagedResource that Apply would leave in place of the stored one, which may be nil. Other labels
// and annotations stay, and so do the fields of the spec that Options does not cover.
func (b *Bundle) Over(stored *resourcesv1alpha1.ManagedResource) *resourcesv1alpha1.ManagedResource {
	built := b.ManagedResource.DeepCopy()
	if stored == nil {
		return built
	}
	wanted := stored.DeepCopy()
	wanted.Labels, wanted.Annotations = labels.Merge(wanted.Labels, built.Labels), labels.Merge(wanted.Annotations, built.Annotations)
	built.Spec.KeepObjects = cmp.Or(built.Spec.KeepObjects, wanted.Spec.KeepObjects)
	built.Spec.DeletePersistentVolumeClaims = cmp.Or(built.Spec.DeletePersistentVolumeClaims, wanted.Spec.DeletePersistentVolumeClaims)
	if built.Spec.Equivalences == nil {
		built.Spec.Equivalences = wanted.Spec.Equivalences
	}
	wanted.Spec = built.Spec
	history.HoldSecrets(stored, wanted)
	return wanted
}

func ensureSecret(ctx context.Context, c client.Client, secret *corev1.Secret) error {
	var stored corev1.Secret
	switch err := c.Get(ctx, client.ObjectKeyFromObject(secret), &stored); {
	case apierrors.IsNotFound(err):
		// The name is a hash of the content, so a Secret that someone else has just created holds the same.
		return client.IgnoreAlreadyExists(c.Create(ctx, secret.DeepCopy()))
	case err != nil:
		return err
	case stored.DeletionTimestamp != nil:
		return errors.New("it is being deleted")
	case len(stored.Data) != len(secret.Data) || !bytes.Equal(textIn(&stored), textIn(secret)):
		return errors.New("it exists with other content")
	default:
		return nil
	}
}

// textIn returns the text of a Secret that Build has made, or as much of it as can be read.
func textIn(secret *corev1.Secret) []byte {
	text, _ := io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(secret.Data[resourcesv1alpha1.CompressedDataKey])), MaxBytes+1))
	return text
}

// releaseSecrets hands the Secrets of the previous payload to the garbage collector, if they were made without its label.
func releaseSecrets(ctx context.Context, c client.Client, previous, current *resourcesv1alpha1.ManagedResource) error {
	var unmarked []*corev1.Secret
	for _, ref := range previous.Spec.SecretRefs {
		secret := &corev1.Secret{}
		if slices.Contains(current.Spec.SecretRefs, ref) {
			continue
		}
		if err := c.Get(ctx, types.NamespacedName{Namespace: previous.Namespace, Name: ref.Name}, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the previous Secret %q: %w", ref.Name, err)
		} else if err == nil && secret.Labels[labelCollectable] != "true" {
			unmarked = append(unmarked, secret)
		}
	}
	if len(unmarked) == 0 {
		return nil
	}
	inUse, err := usedByOthers(ctx, c, client.ObjectKeyFromObject(current))
	if err != nil {
		return err
	}
	for _, secret := range slices.DeleteFunc(unmarked, func(secret *corev1.Secret) bool { return inUse.Has(secret.Name) }) {
		patch := client.MergeFrom(secret.DeepCopy())
		secret.Labels = labels.Merge(secret.Labels, labels.Set{labelCollectable: "true"})
		if err := c.Patch(ctx, secret, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("marking the previous Secret %q for the garbage collector: %w", secret.Name, err)
		}
	}
	return nil
}

package managedresources

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Delete deletes a ManagedResource, its Secrets, and those that Apply has left of earlier payloads. It spares any
// Secret that another ManagedResource uses, and can be repeated. It does not wait for the objects to go.
func Delete(ctx context.Context, c client.Client, key types.NamespacedName) error {
	mr := named(key)
	if err := c.Get(ctx, key, mr); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading ManagedResource %q: %w", key, err)
	}
	var built corev1.SecretList
	if err := c.List(ctx, &built, client.InNamespace(key.Namespace), client.MatchingLabels{labelOwner: hash(key.Name, 32)}); err != nil {
		return fmt.Errorf("listing the Secrets of ManagedResource %q: %w", key, err)
	}
	secrets := sets.New[string]()
	for _, ref := range mr.Spec.SecretRefs {
		secrets.Insert(ref.Name)
	}
	for _, secret := range built.Items {
		secrets.Insert(secret.Name)
	}
	inUse, err := usedByOthers(ctx, c, key)
	if err != nil {
		return err
	}

	// Delete the ManagedResource first, so that its Secrets are intact if the deletion is refused.
	if err := c.Delete(ctx, mr); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting ManagedResource %q: %w", key, err)
	}
	for _, name := range sets.List(secrets.Difference(inUse)) {
		if err := c.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: name}}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Secret %q of ManagedResource %q: %w", name, key, err)
		}
	}
	return nil
}

// SetKeepObjects says whether the objects outlive the ManagedResource. One that does not exist is no error.
func SetKeepObjects(ctx context.Context, c client.Writer, key types.NamespacedName, keep bool) error {
	mr := named(key)
	patch := client.MergeFrom(mr.DeepCopy())
	mr.Spec.KeepObjects = &keep
	if err := c.Patch(ctx, mr, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("setting keepObjects of ManagedResource %q: %w", key, err)
	}
	return nil
}

func named(key types.NamespacedName) *resourcesv1alpha1.ManagedResource {
	return &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
}

// usedByOthers returns the Secrets that the namespace's other ManagedResources refer to.
func usedByOthers(ctx context.Context, c client.Reader, key types.NamespacedName) (sets.Set[string], error) {
	var list resourcesv1alpha1.ManagedResourceList
	if err := c.List(ctx, &list, client.InNamespace(key.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the ManagedResources in namespace %q: %w", key.Namespace, err)
	}
	used := sets.New[string]()
	for _, other := range list.Items {
		for _, ref := range other.Spec.SecretRefs {
			if other.Name != key.Name {
				used.Insert(ref.Name)
			}
		}
	}
	return used, nil
}

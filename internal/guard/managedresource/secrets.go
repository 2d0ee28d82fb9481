package managedresource

import (
	"bytes"
	"context"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// Versions is a ManagedResource as it is stored, and as it will be. Old is nil for a creation.
type Versions struct {
	Old, New *resourcesv1alpha1.ManagedResource
}

// Referencing returns the ManagedResources that reference one of the Secrets, each as an update that leaves it as it is.
func Referencing(ctx context.Context, reader client.Reader, secrets ...client.ObjectKey) (found []Versions, _ error) {
	wanted, namespaces := sets.New(secrets...), sets.New[string]()
	for _, secret := range secrets {
		namespaces.Insert(secret.Namespace)
	}
	for _, namespace := range sets.List(namespaces) {
		isWanted := func(ref corev1.LocalObjectReference) bool {
			return wanted.Has(client.ObjectKey{Namespace: namespace, Name: ref.Name})
		}
		err := resourcemanager.Each(ctx, reader, namespace, func(mr *resourcesv1alpha1.ManagedResource) {
			if slices.ContainsFunc(mr.Spec.SecretRefs, isWanted) {
				found = append(found, Versions{mr, mr})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// JudgedSecrets returns the references of a ManagedResource, unless it is never judged. own is the one that deploys
// healthgate.
func JudgedSecrets(mr *resourcesv1alpha1.ManagedResource, own client.ObjectKey) []corev1.LocalObjectReference {
	if !isJudged(&guard.Env{Own: own}, mr) {
		return nil
	}
	return mr.Spec.SecretRefs
}

// ChangesData reports whether an update of a Secret changes what the resource manager reads of it.
func ChangesData(old, updated *corev1.Secret) bool {
	return !maps.EqualFunc(old.Data, updated.Data, bytes.Equal)
}

// Editing returns the environment for judging an update of a Secret that has yet to be stored.
func Editing(env *guard.Env, old, updated *corev1.Secret) *guard.Env {
	edited := *env
	edited.Cluster, edited.Replaced = withSecret{env.Cluster, updated}, map[client.ObjectKey]*corev1.Secret{client.ObjectKeyFromObject(updated): old}
	return &edited
}

type withSecret struct {
	guard.Cluster
	secret *corev1.Secret
}

// Secret implements guard.Cluster.
func (c withSecret) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	if namespace == c.secret.Namespace && name == c.secret.Name {
		return c.secret, nil
	}
	return c.Cluster.Secret(ctx, namespace, name)
}

// replacedIn returns, by name, the part of env.Replaced that the stored ManagedResource references. old may be nil.
func replacedIn(env *guard.Env, old *resourcesv1alpha1.ManagedResource) map[string]*corev1.Secret {
	if old == nil || len(env.Replaced) == 0 {
		return nil
	}
	replaced := map[string]*corev1.Secret{}
	for _, ref := range old.Spec.SecretRefs {
		if secret, ok := env.Replaced[client.ObjectKey{Namespace: old.Namespace, Name: ref.Name}]; ok {
			replaced[ref.Name] = secret
		}
	}
	return replaced
}

// editsInPlace reports whether the update writes a Secret that the ManagedResource references before and after it.
func editsInPlace(env *guard.Env, old, mr *resourcesv1alpha1.ManagedResource) bool {
	replaced := replacedIn(env, old)
	return len(replaced) > 0 && old.DeletionTimestamp == nil && slices.ContainsFunc(mr.Spec.SecretRefs, func(ref corev1.LocalObjectReference) bool {
		_, ok := replaced[ref.Name]
		return ok
	})
}

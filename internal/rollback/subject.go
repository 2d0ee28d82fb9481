// Package rollback takes a ManagedResource back to a payload of its history, by an ordinary update that the gate judges.
package rollback

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// Subject is a stored ManagedResource with its history.
type Subject struct {
	*resourcesv1alpha1.ManagedResource
	History *history.Record
	// Present describes its Secrets.
	Present Secrets

	client client.Client
}

// Secrets is what a look at the Secrets of one payload has found.
type Secrets struct {
	// Missing names the first that is gone or being deleted, and Mutable the first that can be edited in place.
	Missing, Mutable string
	// Forbidden is set if the user may not read them.
	Forbidden bool

	// digest is empty unless all were read.
	digest string
	// gardeners is set if Gardener's library may have built one.
	gardeners bool
}

// Read fetches a ManagedResource and its Secrets. A rollback writes with the same client.
func Read(ctx context.Context, c client.Client, key client.ObjectKey) (*Subject, error) {
	s := &Subject{ManagedResource: &resourcesv1alpha1.ManagedResource{}, client: c}
	if err := c.Get(ctx, key, s.ManagedResource); err != nil {
		return nil, fmt.Errorf("reading ManagedResource %q: %w", key, err)
	}
	names := make([]string, len(s.Spec.SecretRefs))
	for i, ref := range s.Spec.SecretRefs {
		names[i] = ref.Name
	}
	var err error
	if s.Present, err = s.lookAt(ctx, names); err != nil {
		return nil, err
	}
	s.History = history.Of(s.ManagedResource, s.Present.digest)
	return s, nil
}

// lookAt holds one Secret in memory at a time.
func (s *Subject) lookAt(ctx context.Context, names []string) (found Secrets, _ error) {
	var digest history.Digest
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return Secrets{Missing: name}, nil // A spec may name what cannot exist, and the client would not even ask.
		}
		var secret corev1.Secret
		switch err := s.client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, &secret); {
		case apierrors.IsForbidden(err):
			return Secrets{Forbidden: true}, nil
		case apierrors.IsNotFound(err), err == nil && secret.DeletionTimestamp != nil:
			return Secrets{Missing: name}, nil
		case err != nil:
			return Secrets{}, fmt.Errorf("reading Secret %q: %w", name, err)
		}
		immutable := ptr.Deref(secret.Immutable, false)
		if !immutable && found.Mutable == "" {
			found.Mutable = name
		}
		if immutable && secret.Labels[history.LabelOwner] == "" && secret.Labels[resourcemanager.LabelCollectable] == "true" {
			found.gardeners = true
		}
		digest.Add(&secret)
	}
	found.digest = digest.String()
	return found, nil
}

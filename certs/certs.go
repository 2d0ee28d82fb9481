// Package certs keeps a CA and a serving certificate in a Secret that all replicas share.
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Keeper issues and renews the certificates, and holds the current ones. It is a controller-runtime Runnable.
type Keeper struct {
	client  client.Client
	secret  client.ObjectKey
	hosts   []string
	now     func() time.Time
	current atomic.Pointer[loaded]
}

type loaded struct {
	material
	serving tls.Certificate
}

// NewKeeper returns once the Secret holds a certificate for the hosts, which are DNS names or IP addresses. The client
// must not read from a cache.
func NewKeeper(ctx context.Context, c client.Client, secret client.ObjectKey, hosts []string) (*Keeper, error) {
	k := &Keeper{client: c, secret: secret, hosts: hosts, now: time.Now}
	if err := k.sync(ctx); err != nil {
		return nil, fmt.Errorf("keeping certificates in Secret %q: %w", secret, err)
	}
	return k, nil
}

// GetCertificate fits the field of tls.Config.
func (k *Keeper) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return &k.current.Load().serving, nil
}

// CABundle returns, in PEM, what clients must trust.
func (k *Keeper) CABundle() []byte { return k.current.Load().caBundle }

// NeedLeaderElection is false, because every replica serves.
func (k *Keeper) NeedLeaderElection() bool { return false }

// Start follows the Secret until ctx ends. It polls, so that healthgate needs no right to watch Secrets.
func (k *Keeper) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := k.sync(ctx); err != nil && !errors.Is(err, context.Canceled) {
			log.FromContext(ctx).Error(err, "Keeping the last good certificate", "secret", k.secret)
		}
	}, 10*time.Second)
	return nil
}

// sync serves only what the Secret holds. Replicas that race to write it therefore all end up with the winner's.
func (k *Keeper) sync(ctx context.Context) error {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultBackoff, lostRace, func() error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.secret.Namespace, Name: k.secret.Name}, Type: corev1.SecretTypeTLS}
		if err := k.client.Get(ctx, k.secret, secret); client.IgnoreNotFound(err) != nil {
			return err
		}
		stored := materialIn(secret.Data)
		base := stored
		// The API servers trust the CA in memory, so a deleted or damaged Secret gets that one back.
		if current := k.current.Load(); current != nil && stored.authority() == nil {
			base = current.material
		}
		wanted, err := base.renewed(k.hosts, k.now())
		if err != nil {
			return err
		}
		serving, err := tls.X509KeyPair(wanted.cert, wanted.key)
		if err != nil {
			return err
		}
		if !maps.EqualFunc(wanted.data(), stored.data(), slices.Equal) {
			if err := k.write(ctx, secret, wanted); err != nil {
				return err
			}
		}
		k.current.Store(&loaded{wanted, serving})
		return nil
	})
}

func (k *Keeper) write(ctx context.Context, secret *corev1.Secret, m material) error {
	if secret.ResourceVersion == "" {
		secret.Data = m.data()
		return k.client.Create(ctx, secret)
	}
	// With no data on the old side, the patch sets our keys and removes no other.
	secret.Data = nil
	patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
	secret.Data = m.data()
	return k.client.Patch(ctx, secret, patch)
}

package controller

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/rollout"
)

const (
	stampKeySecret, stampKeyEntry = "healthgate-stamp-key", "key"
	stampKeyBytes                 = 32
	// The Secret is polled, so that no right to watch Secrets is needed.
	stampKeyPeriod = 5 * time.Second
)

// StampKey gives a replica's Signer the key that all replicas share in a Secret. It is a manager.Runnable.
type StampKey struct {
	// Client must not read from a cache.
	Client    client.Client
	Namespace string
	Signer    *rollout.Signer
}

// NeedLeaderElection is false, because every replica signs.
func (StampKey) NeedLeaderElection() bool { return false }

// Start follows the Secret until ctx ends.
func (k StampKey) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, k.Sync, stampKeyPeriod)
	return nil
}

// Sync takes the key from the Secret. A failure must not stop admission, so it only shows in the log and in a metric,
// and the Signer keeps the key that it has, if any.
func (k StampKey) Sync(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, stampKeyPeriod)
	defer cancel()
	logger := log.FromContext(ctx).WithValues("secret", k.Namespace+"/"+stampKeySecret)
	held := k.Signer.Key()
	switch key, err := k.load(bounded, held); {
	case ctx.Err() != nil:
		// The server is shutting down.
	case err != nil:
		logger.Error(err, "The key for stamps is unavailable, so rollouts may not count as evidence on releases", "hasEarlierKey", held != nil)
		metrics.StampKeyFailing.Set(1)
	default:
		if held != nil && !bytes.Equal(key, held) {
			logger.Info("The key for stamps was replaced, so earlier stamps no longer count as evidence on releases")
		}
		k.Signer.SetKey(key)
		metrics.StampKeyFailing.Set(0)
	}
}

// load returns only what the Secret holds, so replicas that race to create it all end up with the winner's key. A
// deleted Secret gets the held key back, which keeps the stamps valid.
func (k StampKey) load(ctx context.Context, held []byte) ([]byte, error) {
	name, secret := client.ObjectKey{Namespace: k.Namespace, Name: stampKeySecret}, &corev1.Secret{}
	err := k.Client.Get(ctx, name, secret)
	if apierrors.IsNotFound(err) {
		if held == nil {
			held = make([]byte, stampKeyBytes)
			rand.Read(held)
		}
		err = k.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Data: map[string][]byte{stampKeyEntry: held},
		})
		if !apierrors.IsAlreadyExists(err) {
			return held, err
		}
		err = k.Client.Get(ctx, name, secret)
	}
	key := secret.Data[stampKeyEntry]
	if err == nil && len(key) < stampKeyBytes {
		err = fmt.Errorf("the entry %q has %d bytes and needs at least %d; delete the Secret to have it made again", stampKeyEntry, len(key), stampKeyBytes)
	}
	return key, err
}

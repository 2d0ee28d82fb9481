package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// InSecret issues and renews a CA and a certificate for the host, which is a DNS name or an IP address. It keeps them
// in a Secret that all replicas share. The client must not read from a cache.
func InSecret(c client.Client, key client.ObjectKey, host string) Source {
	return (&secretSource{client: c, key: key, hosts: []string{host}, now: time.Now}).load
}

type secretSource struct {
	client client.Client
	key    client.ObjectKey
	hosts  []string
	now    func() time.Time
	last   material
}

// load returns only what the Secret holds. Replicas that race to write it therefore all end up with the winner's.
func (s *secretSource) load(ctx context.Context) (Credentials, error) {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultBackoff, lostRace, func() error { return s.renew(ctx) }); err != nil {
		return Credentials{}, fmt.Errorf("keeping certificates in Secret %q: %w", s.key, err)
	}
	pair, err := tls.X509KeyPair(s.last.cert, s.last.key)
	return Credentials{Certificate: pair, CABundle: s.last.caBundle}, err
}

func (s *secretSource) renew(ctx context.Context) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: s.key.Name}, Type: corev1.SecretTypeTLS}
	if err := s.client.Get(ctx, s.key, secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	stored := materialIn(secret.Data)
	base := stored
	// The API servers still trust the CA that was last loaded, so restore that one to a deleted or damaged Secret.
	if stored.authority() == nil && s.last.authority() != nil {
		base = s.last
	}
	request, requested := secret.Annotations[v1alpha1.AnnotationRotate]
	switch {
	case request == "ca":
		base.caBundle, base.caKey = nil, nil
	case request == "serving":
		base.key = nil
	case requested:
		log.FromContext(ctx).Error(nil, "Dropping a request to rotate that is neither ca nor serving", "annotation", v1alpha1.AnnotationRotate, "value", request)
	}
	wanted, err := base.renewed(s.hosts, s.now())
	if err != nil {
		return err
	}
	if requested || !maps.EqualFunc(wanted.data(), stored.data(), slices.Equal) {
		if err := s.write(ctx, secret, wanted); err != nil {
			return err
		}
	}
	s.last = wanted
	return nil
}

func (s *secretSource) write(ctx context.Context, secret *corev1.Secret, m material) error {
	if secret.ResourceVersion == "" {
		secret.Data = m.data()
		return s.client.Create(ctx, secret)
	}
	patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	maps.Copy(secret.Data, m.data())
	delete(secret.Annotations, v1alpha1.AnnotationRotate)
	return s.client.Patch(ctx, secret, patch)
}

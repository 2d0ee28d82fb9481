// Package certs gives a webhook server its serving certificate, and changes it without a failed handshake.
package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Credentials are a serving certificate, and in PEM what its clients must trust.
type Credentials struct {
	Certificate tls.Certificate
	CABundle    []byte
}

// verify checks the certificate against the bundle as a TLS client would. An empty host skips the check of the name.
func (c *Credentials) verify(host string) ([][]*x509.Certificate, error) {
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(c.CABundle)
	for _, encoded := range c.Certificate.Certificate[1:] {
		intermediate, err := x509.ParseCertificate(encoded)
		if err != nil {
			return nil, err
		}
		options.Intermediates.AddCert(intermediate)
	}
	return c.Certificate.Leaf.Verify(options)
}

// Source returns the credentials that are wanted now. It is not called concurrently.
type Source func(context.Context) (Credentials, error)

// Publish adds a CA bundle to what the clients trust. It reports whether all clients can be assumed to have loaded it.
type Publish func(ctx context.Context, caBundle []byte) (known bool, err error)

const (
	// Sources are polled, so that no right to watch Secrets is needed.
	pollEvery  = 5 * time.Second
	retryEvery = 500 * time.Millisecond
)

// Keeper polls a Source and serves its certificate. It switches to new credentials only once their CA is published. It
// is a controller-runtime Runnable.
type Keeper struct {
	source          Source
	serving, wanted atomic.Pointer[Credentials]
	publish         Publish
	trusted         atomic.Bool
}

// NewKeeper returns once it has credentials. It calls publish only after it is started.
func NewKeeper(ctx context.Context, source Source, publish Publish) (*Keeper, error) {
	first, err := source(ctx)
	if err != nil {
		return nil, err
	}
	k := &Keeper{source: source, publish: publish}
	k.serving.Store(&first)
	k.wanted.Store(&first)
	return k, nil
}

// GetCertificate fits the field of tls.Config.
func (k *Keeper) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return &k.serving.Load().Certificate, nil
}

// CABundle returns what clients must trust, for the present certificate and the next.
func (k *Keeper) CABundle() []byte {
	return Merge(k.wanted.Load().CABundle, k.serving.Load().CABundle)
}

// Expiry returns when the serving certificate or a CA that it depends on expires, or zero if one already has.
func (k *Keeper) Expiry() (end time.Time) {
	chains, _ := k.serving.Load().verify("")
	for _, chain := range chains {
		if first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }); first.NotAfter.After(end) {
			end = first.NotAfter
		}
	}
	return end
}

// Trusted reports whether the clients have come to trust this server. Until then it should get no requests.
func (k *Keeper) Trusted() bool { return k.trusted.Load() }

// NeedLeaderElection is false, because every replica serves.
func (k *Keeper) NeedLeaderElection() bool { return false }

// Start polls the source until ctx ends.
func (k *Keeper) Start(ctx context.Context) error {
	for {
		pause := pollEvery
		if waiting, err := k.sync(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Keeping the last good certificate")
		} else if waiting {
			pause = retryEvery
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// sync publishes the bundle even if it is unchanged, to restore a CA that someone has removed while it is in use.
func (k *Keeper) sync(ctx context.Context) (waiting bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 2*pollEvery)
	defer cancel()
	wanted, loadErr := k.source(ctx)
	if loadErr == nil {
		k.wanted.Store(&wanted)
	}
	known, err := k.publish(ctx, k.CABundle())
	if known {
		k.serving.Store(k.wanted.Load())
		k.trusted.Store(true)
	}
	return !known, errors.Join(loadErr, err)
}

package main

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/healthgate/healthgate/certs"
)

// listener is the webhooks' HTTPS server.
type listener struct {
	webhook.Server
	keeper        *certs.Keeper
	wantsIdentity bool
	draining      atomic.Bool
}

func newListener(ctx context.Context, o *options, direct client.Client, publish certs.Publish) (*listener, error) {
	source := certs.InSecret(direct, client.ObjectKey{Namespace: o.namespace, Name: o.certSecret}, o.host)
	if o.certDir != "" {
		source = certs.InFolder(o.certDir, o.host)
	}
	keeper, err := certs.NewKeeper(ctx, source, publish)
	if err != nil {
		return nil, err
	}
	l := &listener{keeper: keeper, wantsIdentity: o.clientCAFile != ""}
	var verify func(tls.ConnectionState) error
	if l.wantsIdentity {
		if verify, err = certs.VerifyClients(o.clientCAFile, o.clientName); err != nil {
			return nil, err
		}
	}
	l.Server = webhook.NewServer(webhook.Options{Host: o.bindAddress, Port: o.port, TLSOpts: []func(*tls.Config){func(c *tls.Config) {
		c.GetCertificate, c.MinVersion = keeper.GetCertificate, tls.VersionTLS12
		// The readiness probe has no certificate, so a missing one is refused only with the first request.
		if l.wantsIdentity {
			c.ClientAuth, c.VerifyConnection = tls.RequestClientCert, verify
		}
	}}})
	return l, nil
}

// Register implements webhook.Server.
func (l *listener) Register(path string, hook http.Handler) {
	l.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.wantsIdentity && len(r.TLS.PeerCertificates) == 0 {
			http.Error(w, "a client certificate is required", http.StatusUnauthorized)
			return
		}
		// A connection that is closed while idle can take a request with it, so the client is told to close it.
		if l.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		hook.ServeHTTP(w, r)
	}))
}

// drainAfter returns a context that ends a delay after the given one. Meanwhile the server is unready and goes on
// answering, since the API servers learn only by and by that a pod is going.
func (l *listener) drainAfter(ctx context.Context, delay time.Duration) context.Context {
	drained, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		l.draining.Store(true)
		time.Sleep(delay)
		cancel()
	})
	return drained
}

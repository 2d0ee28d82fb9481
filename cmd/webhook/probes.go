package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const probeTimeout = time.Second

func addProbes(mgr manager.Manager, o *options, l *listener, policySynced func() bool) error {
	// Shake hands as the API server would: with the name that it calls, and the CA that it was given.
	handshake := func(req *http.Request) error {
		switch {
		case l.draining.Load():
			return errors.New("the server is shutting down")
		case !l.keeper.Trusted():
			return errors.New("the API servers have yet to learn the CA")
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(l.keeper.CABundle())
		dialer := tls.Dialer{
			NetDialer: &net.Dialer{Timeout: probeTimeout},
			Config:    &tls.Config{RootCAs: roots, ServerName: o.host, MinVersion: tls.VersionTLS12},
		}
		conn, err := dialer.DialContext(req.Context(), "tcp", net.JoinHostPort(o.bindAddress, strconv.Itoa(o.port)))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	// Admission needs no other cache. Waiting for the reconcilers' would take the gate down with any one of their APIs.
	synced := func(*http.Request) error {
		if !policySynced() {
			return errors.New("the policy or the Releases have not been read yet")
		}
		return nil
	}
	return errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("tls", handshake), mgr.AddReadyzCheck("caches", synced))
}

package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/healthgate/healthgate/certs"
)

const probeTimeout = time.Second

func addProbes(mgr manager.Manager, o *options, keeper *certs.Keeper) error {
	// This is the API server's own handshake: its name for us, and the CA that it was given.
	handshake := func(req *http.Request) error {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(keeper.CABundle())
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
	synced := func(req *http.Request) error {
		ctx, cancel := context.WithTimeout(req.Context(), probeTimeout)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the caches have not synced")
		}
		return nil
	}
	return errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("tls", handshake), mgr.AddReadyzCheck("caches", synced))
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"syscall"
)

// HealthgateNamespace holds the server's Secret and Lease.
const HealthgateNamespace = "healthgate-system"

// Healthgate is a running server.
type Healthgate struct {
	*server
	// Port serves the webhooks.
	Port                   int
	metricsPort, probePort int
}

// AddHealthgate starts the server, registered by URL, and returns once the API servers call it.
func (s *Sandbox) AddHealthgate(ctx context.Context) error {
	err := s.StartHealthgate(ctx, func(port int) []string { return []string{"--url=https://" + address(port)} })
	if err != nil {
		return err
	}
	return s.AwaitGate(ctx, true)
}

// StartHealthgate starts a server with the flags that go with its port, and returns once it is ready.
func (s *Sandbox) StartHealthgate(ctx context.Context, flags func(port int) []string) error {
	s.say("healthgate")
	h := &Healthgate{}
	kubeconfig, err := s.kubeconfigFor("healthgate")
	if err := errors.Join(err, freePorts(&h.Port, &h.metricsPort, &h.probePort),
		s.EnsureNamespace(ctx, HealthgateNamespace), s.installCRDs(filepath.Join(s.Root, "manifests", "crds"))); err != nil {
		return err
	}
	h.server, err = s.launch("healthgate", "webhook", nil, append([]string{
		"--kubeconfig=" + kubeconfig, "--namespace=" + HealthgateNamespace, "--bind-address=" + loopback, fmt.Sprint("--port=", h.Port),
		"--metrics-bind-address=" + address(h.metricsPort), "--health-probe-bind-address=" + address(h.probePort),
	}, flags(h.Port)...)...)
	if err != nil {
		return err
	}
	s.Healthgate = h
	return h.await(ctx, answers(http.DefaultClient, "http://"+address(h.probePort)+"/readyz"))
}

// Stop ends the server as Kubernetes would, and returns how it exited.
func (h *Healthgate) Stop() error {
	h.signal(syscall.SIGTERM)
	<-h.exited
	return h.err
}

// Metrics returns the page that Prometheus would scrape.
func (h *Healthgate) Metrics(ctx context.Context) (string, error) {
	return get(ctx, http.DefaultClient, "http://"+address(h.metricsPort)+"/metrics")
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Healthgate is a running server.
type Healthgate struct {
	*container
	// Port serves the webhooks.
	Port                   int
	metricsPort, probePort int
}

// AddHealthgate installs the chart to register by URL, starts a server, and returns once the API servers call it.
// A later call starts another in the place of the last, which must have ended.
func (s *Sandbox) AddHealthgate(ctx context.Context) (err error) {
	var port int
	if s.Healthgate != nil {
		port = s.Healthgate.Port
	} else if port, err = FreePort(); err != nil {
		return err
	} else if err := s.Install(ctx, "url: https://"+address(port)); err != nil {
		return err
	}
	if err := s.StartHealthgate(ctx, port, "--shutdown-delay=0"); err != nil {
		return err
	}
	return s.AwaitGate(ctx, true)
}

// StartHealthgate starts a replica of the installed Deployment on loopback, and returns once it is ready.
func (s *Sandbox) StartHealthgate(ctx context.Context, port int, moreFlags ...string) error {
	s.say("healthgate")
	var deployment appsv1.Deployment
	h := &Healthgate{Port: port}
	err := errors.Join(freePorts(&h.metricsPort, &h.probePort), s.Client.Get(ctx, client.ObjectKey{Namespace: HealthgateNamespace, Name: "healthgate"}, &deployment))
	if err != nil {
		return err
	}
	h.container, err = s.startContainer(ctx, "healthgate", deployment.Spec.Template.Spec, append([]string{
		"--bind-address=" + loopback, fmt.Sprint("--port=", h.Port),
		"--metrics-bind-address=" + address(h.metricsPort), "--health-probe-bind-address=" + address(h.probePort),
	}, moreFlags...)...)
	if err != nil {
		return err
	}
	s.Adopt(h)
	return h.await(ctx, h.ready)
}

// Adopt makes a server this cluster's, also if it runs in another.
func (s *Sandbox) Adopt(h *Healthgate) {
	s.replicasMutex.Lock()
	defer s.replicasMutex.Unlock()
	s.Healthgate, s.replicas = h, append(s.replicas, h)
}

// Replicas returns the servers that are running.
func (s *Sandbox) Replicas() []*Healthgate {
	s.replicasMutex.Lock()
	defer s.replicasMutex.Unlock()
	return slices.DeleteFunc(slices.Clone(s.replicas), (*Healthgate).hasEnded)
}

func (h *Healthgate) ready(ctx context.Context) error {
	return answers(&http.Client{Timeout: 3 * time.Second}, "http://"+address(h.probePort)+"/readyz")(ctx)
}

// Stop ends the server as Kubernetes would, and returns how it exited.
func (h *Healthgate) Stop() error {
	h.signal(syscall.SIGTERM)
	<-h.exited
	return h.err
}

// Kill gives it no chance to clean up.
func (h *Healthgate) Kill() { h.kill() }

// Freeze makes it accept connections and answer nothing, until thaw is called.
func (h *Healthgate) Freeze() (thaw func()) { return h.freeze() }

// uncompressed spares the server the gzip of a page that tests poll.
var uncompressed = &http.Client{Transport: &http.Transport{DisableCompression: true}}

// Metrics returns the page that Prometheus would scrape.
func (h *Healthgate) Metrics(ctx context.Context) (string, error) {
	return get(ctx, uncompressed, "http://"+address(h.metricsPort)+"/metrics")
}

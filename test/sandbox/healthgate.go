package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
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

// AddHealthgate starts a server that registers by URL, and returns once the API servers call it. Helm installs the chart
// first, unless Gardener has. A later call starts another server in the place of the last, which must have ended.
func (s *Sandbox) AddHealthgate(ctx context.Context) (err error) {
	var port int
	if s.Healthgate != nil {
		port = s.Healthgate.Port
	} else if port, err = FreePort(); err != nil {
		return err
	}
	flags, url := []string{"--shutdown-delay=0"}, "https://"+address(port)
	if s.installer != nil || s.Runtime != nil {
		// All seeds get the same values, so those cannot hold a port.
		flags = append(flags, "--url="+url)
	} else if s.Healthgate == nil {
		if err := s.Install(ctx, "url: "+url); err != nil {
			return err
		}
	}
	if err := s.StartHealthgate(ctx, port, flags...); err != nil {
		return err
	}
	return s.AwaitGate(ctx, true)
}

// RestartHealthgate ends the server of AddHealthgate as Kubernetes would, and starts the Deployment as it is now.
func (s *Sandbox) RestartHealthgate(ctx context.Context) error {
	if !s.Healthgate.hasEnded() {
		if err := s.Healthgate.Stop(); err != nil {
			return fmt.Errorf("healthgate did not end well: %w", err)
		}
	}
	return s.AddHealthgate(ctx)
}

// podHome returns the cluster and the namespace that have the chart's pods.
func (s *Sandbox) podHome() (*Sandbox, string) {
	if s.Runtime != nil {
		return s.Runtime, v1beta1constants.GardenNamespace
	}
	return s, s.HealthgateNamespace
}

// HealthgateDeployment returns the chart's Deployment.
func (s *Sandbox) HealthgateDeployment(ctx context.Context) (*appsv1.Deployment, error) {
	var deployment appsv1.Deployment
	cluster, namespace := s.podHome()
	return &deployment, cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "healthgate"}, &deployment)
}

// StartHealthgate starts a replica of the installed Deployment on loopback, and returns once it is ready.
func (s *Sandbox) StartHealthgate(ctx context.Context, port int, moreFlags ...string) error {
	s.say("healthgate")
	h := &Healthgate{Port: port}
	deployment, err := s.HealthgateDeployment(ctx)
	if err := errors.Join(err, freePorts(&h.metricsPort, &h.probePort)); err != nil {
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

package sandbox

import (
	"context"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// endpointLag is how late the Service may learn that a replica's readiness has changed.
const endpointLag = 500 * time.Millisecond

// Balance stands in for kube-proxy. It spreads the connections to a port over the replicas that are ready.
func (s *Sandbox) Balance(ctx context.Context) (port int, _ error) {
	port, err := FreePort()
	if err != nil {
		return 0, err
	}
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := func() {
		cancel()
		listener.Close()
	}
	s.onStop(stop)
	s.balancers = append(s.balancers, stop)

	var endpoints atomic.Pointer[[]*Healthgate]
	endpoints.Store(new([]*Healthgate))
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		endpoints.Store(new(slices.DeleteFunc(s.Replicas(), func(h *Healthgate) bool { return h.ready(ctx) != nil })))
	}, endpointLag)
	go func() {
		for turn := 0; ; turn++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if ready := *endpoints.Load(); len(ready) > 0 {
				go forward(conn, ready[turn%len(ready)].Port)
			} else {
				conn.Close()
			}
		}
	}()
	return port, nil
}

func forward(from net.Conn, port int) {
	defer from.Close()
	to, err := net.Dial("tcp", address(port))
	if err != nil {
		return
	}
	// The ends see for themselves what went wrong.
	go func() {
		defer to.Close()
		_, _ = io.Copy(to, from)
	}()
	_, _ = io.Copy(from, to)
}

// RouteService makes the chart's Service lead to its port on loopback. That holds for kube-apiserver only:
// gardener-apiserver looks a Service up in DNS, so with AddGardenAPIs healthgate must register by URL.
func (s *Sandbox) RouteService(ctx context.Context) error {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: s.HealthgateNamespace, Name: "healthgate"}}
	return s.Client.Patch(ctx, service, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"type":"ExternalName","externalName":"localhost"}}`)))
}

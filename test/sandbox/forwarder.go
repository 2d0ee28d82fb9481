package sandbox

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

// Forwarder is a TCP proxy on loopback. It gives each connection to the next of its ports, as kube-proxy would, but
// unlike Balance it asks nobody whether they are ready.
type Forwarder struct {
	Port int

	mutex sync.Mutex
	to    []int
	turn  int
	open  map[net.Conn]bool
}

// Forward starts one that adds that much to each round trip.
func (s *Sandbox) Forward(ctx context.Context, roundTrip time.Duration, to ...int) (*Forwarder, error) {
	listener, port, err := listen(ctx)
	if err != nil {
		return nil, err
	}
	f := &Forwarder{Port: port, to: to, open: map[net.Conn]bool{}}
	s.onStop(func() {
		listener.Close()
		f.RouteTo()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go f.serve(conn, roundTrip/2)
		}
	}()
	return f, nil
}

// URL is that of a server behind it that speaks TLS.
func (f *Forwarder) URL() string { return "https://" + address(f.Port) }

// RouteTo replaces the ports, and closes the connections that are open.
func (f *Forwarder) RouteTo(ports ...int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.to = ports
	for conn := range f.open {
		conn.Close()
	}
}

func (f *Forwarder) serve(conn net.Conn, delay time.Duration) {
	defer conn.Close()
	f.mutex.Lock()
	if len(f.to) == 0 {
		f.mutex.Unlock()
		return
	}
	port := f.to[f.turn%len(f.to)]
	f.turn, f.open[conn] = f.turn+1, true
	f.mutex.Unlock()

	if delay == 0 {
		forward(conn, port)
	} else if to, err := net.Dial("tcp", address(port)); err == nil {
		go copyLate(to, conn, delay)
		copyLate(conn, to, delay)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	delete(f.open, conn)
}

// copyLate goes on reading while earlier bytes wait, so that delays overlap as they do on a long wire. It closes to.
func copyLate(to, from net.Conn, delay time.Duration) {
	type chunk struct {
		bytes []byte
		due   time.Time
	}
	chunks := make(chan chunk, 256)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if chunks <- (chunk{slices.Clone(buffer[:n]), time.Now().Add(delay)}); err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.bytes); err != nil {
			from.Close()
		}
	}
}

func listen(ctx context.Context) (net.Listener, int, error) {
	port, err := FreePort()
	if err != nil {
		return nil, 0, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(port))
	return listener, port, err
}

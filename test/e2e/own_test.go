package e2e

import (
	"context"
	"flag"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/healthgate/healthgate/test/sandbox"
)

// slots bounds how many sandboxes run beside withHealthgate.
var slots chan struct{}

// takeOverParallel makes -parallel the number of slots, and lifts its usual limit. That one would count the tests
// that only wait for a shared sandbox, and could keep the one whose turn it is from running.
func takeOverParallel() {
	parallel := flag.Lookup("test.parallel").Value.(flag.Getter)
	slots = make(chan struct{}, max(parallel.Get().(int), 1))
	_ = parallel.Set("10000") // It takes any number.
}

func takeSlot() (release func()) {
	slots <- struct{}{}
	return func() { <-slots }
}

// onOwn starts a sandbox for this test alone. The test runs beside others.
func onOwn(t *testing.T, parts ...sandbox.Part) env {
	t.Helper()
	t.Parallel()
	t.Cleanup(takeSlot())
	logDuration(t)
	return onOwnAlone(t, parts...)
}

// onOwnAlone does the same while no other test runs.
func onOwnAlone(t *testing.T, parts ...sandbox.Part) env {
	t.Helper()
	s, err := startSandbox(t.Context(), programs, t.Name(), parts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return env{T: t, Sandbox: s}.in(t)
}

// logDuration logs the time from now to the test's end. The one that "go test" prints includes the wait for a sandbox.
func logDuration(t *testing.T) {
	t.Helper()
	start := time.Now()
	t.Cleanup(func() {
		t.Logf("%s took %s without its wait for a sandbox", t.Name(), time.Since(start).Round(time.Second/10))
	})
}

var (
	// sandboxes holds every sandbox, so that an interrupt can stop them.
	sandboxes sync.Map
	// starting lets one sandbox start at a time. Several would starve the servers of running tests past their deadlines.
	starting sync.Mutex
)

func startSandbox(ctx context.Context, from sandbox.Programs, name string, parts []sandbox.Part) (*sandbox.Sandbox, error) {
	starting.Lock()
	defer starting.Unlock()
	s, err := sandbox.Start(ctx, from, name, io.Discard, parts...)
	if err == nil {
		sandboxes.Store(s, true)
	}
	return s, err
}

func stopAll() {
	for s := range sandboxes.Range {
		s.(*sandbox.Sandbox).Stop()
	}
}

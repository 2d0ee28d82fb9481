package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// sharedSandbox is one on which tests take turns, because the policy and the webhooks are cluster-wide. It runs from
// the first turn to the last, beside the other sandboxes, and its server has the race detector.
type sharedSandbox struct {
	name  string
	parts []sandbox.Part
	// keepsHealthgate is set if one server runs for all tests. Otherwise each test installs its own.
	keepsHealthgate bool

	// lastTurn is closed when the last test in the queue has ended.
	lastTurn chan struct{}
	// These belong to the test whose turn it is.
	running     *sandbox.Sandbox
	releaseSlot func()
	starts      int
}

var (
	// withHealthgate has all that a test of admission or of conditions needs.
	withHealthgate = &sharedSandbox{name: "with-healthgate", keepsHealthgate: true, parts: []sandbox.Part{
		(*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddGardenAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddSharedShoot,
		sandbox.WithValues("{readable: {custom.example: [widgets], reporting.example: [widgets]}, dryRuns: {resources: {a.example: [widgets]}}}"), (*sandbox.Sandbox).AddHealthgate,
	}}
	// withControllers is for tests that stop healthgate or the resource managers, or count all that the server does.
	withControllers = &sharedSandbox{name: "with-controllers", parts: []sandbox.Part{
		(*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddGardenAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddSharedShoot,
	}}
	// withAPIsOnly runs no controller, so each object stays as a test wrote it.
	withAPIsOnly = &sharedSandbox{name: "with-apis-only", parts: []sandbox.Part{
		(*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddMachineAPIs, (*sandbox.Sandbox).AddGardenAPIs,
	}}
	// withSeedAPIs runs no controller either, and is for tests of the server's certificates and restarts.
	withSeedAPIs = &sharedSandbox{name: "with-seed-apis", parts: []sandbox.Part{(*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddCertManagerAPIs}}
)

var raceDetecting = sync.OnceValues(func() (sandbox.Programs, error) { return programs.WithRaceDetector(context.Background(), os.Stdout) })

// onShared gives the test a namespace on a sandbox where healthgate runs, under that policy.
func onShared(t *testing.T, policy v1alpha1.PolicySpec) env {
	t.Helper()
	e := withHealthgate.takeTurn(t)
	e.must(e.SetPolicy(t.Context(), policy))
	return e
}

// takeTurn waits until the sandbox is the test's, adds the parts, and returns a new namespace. The turns go in the
// order in which "go test" starts the tests, so that a run can be repeated.
func (s *sharedSandbox) takeTurn(t *testing.T, parts ...sandbox.Part) env {
	t.Helper()
	if strings.Contains(t.Name(), "/") {
		t.Fatal("a subtest would wait for tests that wait for its parent: take the turn in the parent, and use env.in")
	}
	// Until t.Parallel no other test runs, so the compiler starves none and the queue needs no lock.
	built, err := raceDetecting()
	if err != nil {
		t.Fatal(err)
	}
	previous, turn := s.lastTurn, make(chan struct{})
	s.lastTurn = turn
	t.Cleanup(func() { close(turn) })
	t.Parallel()
	if previous != nil {
		<-previous
	}
	if s.running == nil {
		if err := s.start(t.Context(), built); err != nil {
			t.Fatal(err)
		}
	}
	logDuration(t)
	t.Cleanup(func() { s.endTurn(t, turn == s.lastTurn) })
	e := env{T: t, Sandbox: s.running}
	e.must(e.EnsureResourceManagers(t.Context()))
	for _, part := range parts {
		e.must(part(e.Sandbox, t.Context()))
	}
	return e.in(t)
}

func (s *sharedSandbox) start(ctx context.Context, from sandbox.Programs) (err error) {
	// The sandbox with the longest queue must not wait for a slot, or it would end long after the others.
	s.releaseSlot = func() {}
	if s != withHealthgate {
		s.releaseSlot = takeSlot()
	}
	name := s.name
	if s.starts++; s.starts > 1 {
		name += fmt.Sprint("-", s.starts) // The logs of a failure must stay.
	}
	if s.running, err = startSandbox(ctx, from, name, s.parts); err != nil {
		s.releaseSlot()
	}
	return err
}

// endTurn cleans the sandbox up for the next test. After a failure it stops it instead, so that one causes no other.
func (s *sharedSandbox) endTurn(t *testing.T, last bool) {
	used := s.running
	if !last && !t.Failed() {
		if err := s.reset(t); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	}
	if last || t.Failed() {
		used.Stop()
		s.releaseSlot()
		s.running = nil
	}
	if reports, err := used.NewRaces(); err != nil {
		t.Error(err)
	} else if reports != "" {
		t.Errorf("the server has a data race:\n%s", reports)
	}
}

func (s *sharedSandbox) reset(t *testing.T) error {
	ctx := context.WithoutCancel(t.Context())
	if !s.keepsHealthgate {
		return errors.Join(s.running.RemoveHealthgate(ctx, "healthgate-"+t.Name()), s.running.DeleteObjects(ctx))
	}
	// The tests use the same images, so what one has proven or broken must not count in the next.
	return errors.Join(s.running.DeleteObjects(ctx), s.running.ForgetReleases(ctx))
}

// Package e2e tests the built programs on the sandbox.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	programs sandbox.Programs

	// shared is the whole sandbox. Top-level tests take turns on it, because the policy is cluster-wide.
	shared = sync.OnceValues(func() (*sandbox.Sandbox, error) {
		return sandbox.Start(context.Background(), programs, "e2e", io.Discard, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddGardenAPIs,
			(*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddSharedShoot, sandbox.WithValues("{readable: {custom.example: [widgets]}, dryRuns: {resources: {a.example: [widgets]}}}"),
			(*sandbox.Sandbox).AddHealthgate)
	})
	sharedInUse atomic.Pointer[sandbox.Sandbox]
)

func TestMain(m *testing.M) {
	sandbox.Main(func(ctx context.Context, built sandbox.Programs) error {
		programs = built
		defer stopAll()
		exitCode := make(chan int)
		go func() { exitCode <- m.Run() }()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case code := <-exitCode:
			if code != 0 {
				return fmt.Errorf("tests failed; the logs are in %s", filepath.Join(programs.Root, ".sandbox", "logs"))
			}
			return nil
		}
	})
}

// sandboxes holds every sandbox, so that an interrupt can stop them.
var sandboxes sync.Map

func stopAll() {
	for s := range sandboxes.Range {
		s.(*sandbox.Sandbox).Stop()
	}
}

// env is a sandbox as one test uses it. Its methods fail the test on an error.
type env struct {
	*testing.T
	*sandbox.Sandbox
	// ns is the test's own namespace.
	ns string
	// inShoot is set if the test's ManagedResource targets the shoot.
	inShoot bool
}

// noGrace lets any fault gate at once.
var noGrace = v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{}}

// onShared gives the test a namespace on the shared sandbox, under that policy.
func onShared(t *testing.T, policy v1alpha1.PolicySpec) env {
	t.Helper()
	s, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	sandboxes.Store(s, true)
	sharedInUse.Store(s)
	e := env{T: t, Sandbox: s}.in(t)
	e.must(e.SetPolicy(t.Context(), policy))
	return e
}

// onOwn starts a sandbox for this test alone. Such tests run side by side, after those on the shared one.
func onOwn(t *testing.T, parts ...sandbox.Part) env {
	t.Helper()
	t.Parallel()
	if s := sharedInUse.Swap(nil); s != nil {
		s.Stop()
	}
	return onOwnAlone(t, parts...)
}

func onOwnAlone(t *testing.T, parts ...sandbox.Part) env {
	t.Helper()
	s, err := sandbox.Start(t.Context(), programs, t.Name(), io.Discard, parts...)
	if err != nil {
		t.Fatal(err)
	}
	sandboxes.Store(s, true)
	t.Cleanup(s.Stop)
	return env{T: t, Sandbox: s}.in(t)
}

var namespaces atomic.Int32

// in returns the environment for a subtest, with a new namespace.
func (e env) in(t *testing.T) env {
	t.Helper()
	e.T, e.inShoot, e.ns = t, false, fmt.Sprintf("shoot--e2e--%d", namespaces.Add(1))
	e.must(e.EnsureNamespace(t.Context(), e.ns))
	return e
}

// forShoot makes the namespace a shoot's, and its workloads go there.
func (e env) forShoot() env {
	e.Helper()
	e.inShoot = true
	e.must(errors.Join(e.ConnectShoot(e.Context(), e.ns), e.Shoot.EnsureNamespace(e.Context(), e.ns)))
	return e
}

// target is the cluster that the workloads are in.
func (e env) target() *sandbox.Sandbox {
	if e.inShoot {
		return e.Shoot
	}
	return e.Sandbox
}

func (e env) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e env) eventually(check func() error) {
	e.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(150 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			e.Fatalf("still not so: %v", err)
		}
	}
}

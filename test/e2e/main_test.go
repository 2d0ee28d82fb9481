// Package e2e tests the built programs on the sandbox.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

var programs sandbox.Programs

func TestMain(m *testing.M) {
	flag.Parse()
	takeOverParallel()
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

// eventually polls ever less often. It also rests for as long as the check took, since some checks start programs.
func (e env) eventually(check func() error) {
	e.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for interval := 20 * time.Millisecond; ; interval = min(interval*3/2, 200*time.Millisecond) {
		start := time.Now()
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			e.Fatalf("still not so: %v", err)
		}
		time.Sleep(max(interval, min(time.Since(start), time.Second)))
	}
}

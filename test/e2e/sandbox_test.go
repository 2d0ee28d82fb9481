package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/healthgate/healthgate/test/sandbox"
)

func TestCtrlCLeavesNoProcessBehind(t *testing.T) {
	e := env{T: t}
	binary, kubeconfig := filepath.Join(t.TempDir(), "sandbox"), filepath.Join(t.TempDir(), "kubeconfig")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../sandbox/cmd/sandbox").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	foreground := exec.CommandContext(t.Context(), binary, "-write-kubeconfig", kubeconfig, "-name", t.Name())
	foreground.Stderr = os.Stderr
	e.must(foreground.Start())
	e.eventually(func() error { _, err := os.Stat(kubeconfig); return err })

	// The file is the sign that all is ready, so this must work at the first try.
	kubectl := exec.CommandContext(t.Context(), programs.Path("kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "apply", "-f", "-")
	e.ns = sandbox.HealthgateNamespace
	kubectl.Stdin = strings.NewReader(e.updateFile("kind: ["))
	output, _ := kubectl.CombinedOutput() // The denial makes it fail.
	e.expectText(string(output), "payload-undecodable")

	children, err := exec.CommandContext(t.Context(), "pgrep", "-P", strconv.Itoa(foreground.Process.Pid)).Output()
	e.must(err)
	pids := strings.Fields(string(children))
	if len(pids) < 6 {
		t.Fatalf("the sandbox runs only %v", pids)
	}

	e.must(foreground.Process.Signal(os.Interrupt))
	e.must(foreground.Wait())
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		e.must(err)
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("process %d is still there", pid)
		}
	}
	if _, err := os.Stat(kubeconfig); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the kubeconfig is still there: %v", err)
	}
}

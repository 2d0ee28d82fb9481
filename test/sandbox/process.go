package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// process is a child in a process group of its own, so that Ctrl-C reaches only the sandbox, which then ends it.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	// err is set once exited is closed.
	err error
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	cmd.SysProcAttr = childAttributes()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux ties a child's death signal to the thread that started it.
		runtime.LockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	return p, <-started
}

func (p *process) hasEnded() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal syscall.Signal) {
	if !p.hasEnded() {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal) // It may have ended just now.
	}
}

func (p *process) freeze() (thaw func()) {
	p.signal(syscall.SIGSTOP)
	return func() { p.signal(syscall.SIGCONT) }
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// server is a running component.
type server struct {
	*process
	name, log string
}

// launch starts a program with its output appended to a log of that name.
func (s *Sandbox) launch(name, program string, env []string, args ...string) (*server, error) {
	log, err := os.OpenFile(s.LogFile(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(s.Path(program), args...)
	// The user's own kubeconfig and proxy must not lead a component out of the sandbox.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, append([]string{"HOME=" + s.dir}, env...), log, log
	p, err := startProcess(cmd)
	if err != nil {
		return nil, err
	}
	s.onStop(p.kill)
	return &server{p, name, log.Name()}, nil
}

// relaunch kills a server that is named after its program, and starts another with the same arguments.
func (s *Sandbox) relaunch(old *server, env ...string) (*server, error) {
	old.kill()
	return s.launch(old.name, old.name, env, old.cmd.Args[1:]...)
}

// LogFile returns where a component logs. Logs stay until the next start of a sandbox of the same name.
func (s *Sandbox) LogFile(component string) string { return filepath.Join(s.logs, component+".log") }

// await polls until ready passes, and fails at once if the server ends.
func (s *server) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return fmt.Errorf("%s ended (%w):\n%s", s.name, s.err, s.tail())
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("%s did not get ready: %w\n%s", s.name, err, s.tail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *server) tail() string {
	content, _ := os.ReadFile(s.log) // It only adds to an error.
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n") + "\nThe whole log is " + s.log
}

var portsGiven sync.Map

// FreePort picks from below the range of outgoing connections, which could take the port before its server does.
func FreePort() (int, error) {
	var err error
	for range 100 {
		port := 20000 + rand.IntN(12000)
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", address(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("no free port: %w", err)
}

func freePorts(ports ...*int) (err error) {
	for _, port := range ports {
		if *port, err = FreePort(); err != nil {
			return err
		}
	}
	return nil
}

const loopback = "127.0.0.1"

func address(port int) string { return fmt.Sprintf("%s:%d", loopback, port) }

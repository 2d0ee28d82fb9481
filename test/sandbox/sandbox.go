// Package sandbox runs real Kubernetes and Gardener components on loopback, with healthgate in front of them.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Sandbox is one control plane. It is a seed and a garden at once.
type Sandbox struct {
	Programs
	// Kubeconfig, Config and Client are an administrator's.
	Kubeconfig string
	Config     *rest.Config
	Client     client.WithWatch
	// Healthgate is the server that was started last.
	Healthgate *Healthgate
	// Shoot is the second cluster, if there is one.
	Shoot *Sandbox
	// Runtime is the cluster that has the pods of a Landscape's garden.
	Runtime *Sandbox
	// HealthgateNamespace is where the server keeps its Lease and Secrets. Gardener picks another than Helm does.
	HealthgateNamespace string
	// SeedName is set once Gardener knows the cluster as a seed.
	SeedName string

	progress          io.Writer
	dir, logs         string
	ca                *credential
	etcdPort, apiPort int
	etcdPrefix        string
	resourceManager   *server
	apiServer         *server
	gardenerAPIServer *server
	// gardenControllers is gardener-controller-manager. It is nil in a lean garden.
	gardenControllers *server
	// installer is nil unless gardenlet's code installs healthgate here.
	installer *installer
	// bindsPods is set by AddWorkers.
	bindsPods bool

	// restartResourceManager starts another in the place of one that has ended.
	restartResourceManager func(context.Context) error

	// values are for the chart. initialValues are those that the parts have set.
	values, initialValues []string
	// balancers holds the function that ends each.
	balancers []func()
	// racesTaken is how many bytes of each file of race reports have been returned.
	racesTaken map[string]int

	replicasMutex sync.Mutex
	replicas      []*Healthgate

	mutex    sync.Mutex
	cleanups []func()
}

// Part is something that runs on top of etcd and kube-apiserver.
type Part func(*Sandbox, context.Context) error

// Everything is the whole sandbox, in the order in which it starts.
var Everything = []Part{
	(*Sandbox).AddSeedAPIs, (*Sandbox).AddMachineAPIs, (*Sandbox).AddGarden,
	(*Sandbox).AddControllers, (*Sandbox).AddShoot, (*Sandbox).AddHealthgate,
}

// Start returns once Kubernetes and the parts are ready. The context bounds only that: the sandbox runs until Stop.
// The name is that of its log folder.
func Start(ctx context.Context, programs Programs, name string, progress io.Writer, parts ...Part) (*Sandbox, error) {
	s := &Sandbox{
		Programs: programs, HealthgateNamespace: HealthgateNamespace,
		progress: progress, racesTaken: map[string]int{}, etcdPrefix: "/registry", logs: filepath.Join(programs.Root, ".sandbox", "logs", name),
	}
	for _, part := range slices.Concat([]Part{(*Sandbox).makeFolders, (*Sandbox).startEtcd, (*Sandbox).startAPIServer}, parts) {
		if err := part(s, ctx); err != nil {
			s.Stop()
			return nil, err
		}
	}
	s.initialValues = slices.Clone(s.values)
	return s, nil
}

func (s *Sandbox) makeFolders(context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "healthgate-sandbox-"); err != nil {
		return err
	}
	s.onStop(func() { _ = os.RemoveAll(s.dir) }) // At worst, a temporary folder stays.
	return errors.Join(os.RemoveAll(s.logs), os.MkdirAll(s.logs, 0o750))
}

// Stop ends all processes and deletes their state. Nothing in it is worth a graceful shutdown.
func (s *Sandbox) Stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}

func (s *Sandbox) onStop(cleanup func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// untilStop returns a context for work in the background, which ends with the sandbox and not with the parent.
func (s *Sandbox) untilStop(parent context.Context) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	s.onStop(cancel)
	return ctx
}

func (s *Sandbox) file(name string) string { return filepath.Join(s.dir, name) }

func (s *Sandbox) say(what string) { fmt.Fprintln(s.progress, "Starting", what) }

// Kubectl runs the real kubectl, with the plugin on its path, and returns all that it printed and its exit code.
func (s *Sandbox) Kubectl(ctx context.Context, stdin string, args ...string) (string, int, error) {
	cmd := exec.CommandContext(ctx, s.Path("kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + s.Kubeconfig, "HOME=" + s.dir, "PATH=" + filepath.Dir(s.Path("kubectl-healthgate"))}
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return string(output), exit.ExitCode(), nil
	}
	return string(output), 0, err
}

// get returns the body of a successful answer.
func get(ctx context.Context, httpClient *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

func answers(httpClient *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := get(ctx, httpClient, url)
		return err
	}
}

package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// program is a real component, built from the version of its module that test/go.mod pins.
type program struct {
	name, pkg, module string
}

var programs = []program{
	{"etcd", "go.etcd.io/etcd/server/v3", "go.etcd.io/etcd/server/v3"},
	{"kube-apiserver", "k8s.io/kubernetes/cmd/kube-apiserver", "k8s.io/kubernetes"},
	{"kube-controller-manager", "k8s.io/kubernetes/cmd/kube-controller-manager", "k8s.io/kubernetes"},
	{"kubectl", "k8s.io/kubernetes/cmd/kubectl", "k8s.io/kubernetes"},
	{"helm", "helm.sh/helm/v4/cmd/helm", "helm.sh/helm/v4"},
	{"gardener-apiserver", "github.com/gardener/gardener/cmd/gardener-apiserver", "github.com/gardener/gardener"},
	{"gardener-resource-manager", "github.com/gardener/gardener/cmd/gardener-resource-manager", "github.com/gardener/gardener"},
	{"gardener-controller-manager", "github.com/gardener/gardener/cmd/gardener-controller-manager", "github.com/gardener/gardener"},
	{"machine-controller-manager", "github.com/gardener/machine-controller-manager/cmd/machine-controller-manager", "github.com/gardener/machine-controller-manager"},
}

// Programs are the built programs of a checkout.
type Programs struct {
	// Root is the checkout.
	Root string
	// modules holds the folders of those that own CRDs.
	modules map[string]string
	// replaced holds the paths of programs that are not built here.
	replaced map[string]string
}

// Path returns where a program is.
func (p Programs) Path(name string) string {
	if path, ok := p.replaced[name]; ok {
		return path
	}
	return filepath.Join(p.Root, ".sandbox", "bin", name)
}

// With returns the programs with some taken from another folder.
func (p Programs) With(dir string, names ...string) Programs {
	replaced := map[string]string{}
	maps.Copy(replaced, p.replaced)
	for _, name := range names {
		replaced[name] = filepath.Join(dir, name)
	}
	p.replaced = replaced
	return p
}

// withAssets takes the API server from $KUBEBUILDER_ASSETS, and the controller manager too if it is there.
func (p Programs) withAssets() (Programs, error) {
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	switch {
	case dir == "":
		return p, nil
	case !filepath.IsAbs(dir) || !exists(filepath.Join(dir, "kube-apiserver")):
		return p, fmt.Errorf("KUBEBUILDER_ASSETS is %q, which is not the absolute path of a folder with kube-apiserver", dir)
	case exists(filepath.Join(dir, "kube-controller-manager")):
		p = p.With(dir, "kube-controller-manager")
	}
	return p.With(dir, "kube-apiserver"), nil
}

// Build builds healthgate, and each component that is not there yet in its pinned version. It must be called from
// within the checkout.
func Build(ctx context.Context, progress io.Writer) (Programs, error) {
	root, err := findRoot()
	if err != nil {
		return Programs{}, err
	}
	p, testDir := Programs{Root: root, modules: map[string]string{}}, filepath.Join(root, "test")
	if err := os.MkdirAll(p.Path(""), 0o750); err != nil {
		return p, err
	}
	if p, err = p.withAssets(); err != nil {
		return p, err
	}
	announced := false
	for i, program := range programs {
		if path, ok := p.replaced[program.name]; ok {
			fmt.Fprintln(progress, "Using", path)
			continue
		}
		version, err := goCommand(ctx, testDir, "list", "-m", "-f", "{{.Version}}", program.module)
		if err != nil {
			return p, err
		}
		stamp := p.Path("." + program.name + "-" + version)
		if exists(stamp) && exists(p.Path(program.name)) {
			continue
		}
		if !announced {
			announced = true
			fmt.Fprintln(progress, "Building Kubernetes and Gardener from source, once. With an empty Go cache this takes about 13 minutes on two cores.")
		}
		fmt.Fprintf(progress, "[%d/%d] %s %s\n", i+1, len(programs), program.name, version)
		if err := compile(ctx, progress, testDir, "-ldflags", linkerFlags(program, version), "-o", p.Path(program.name), program.pkg); err != nil {
			return p, err
		}
		if err := replaceStamp(stamp, p.Path("."+program.name+"-v*")); err != nil {
			return p, err
		}
	}

	fmt.Fprintln(progress, "Building healthgate")
	if err := compile(ctx, progress, root, "-o", p.Path("")+string(filepath.Separator), "./cmd/..."); err != nil {
		return p, err
	}
	for _, module := range []string{certManagerModule, gardenerModule, openShiftModule, clusterAPIModule} {
		if _, err := goCommand(ctx, testDir, "mod", "download", module); err != nil {
			return p, err
		}
		if p.modules[module], err = goCommand(ctx, testDir, "list", "-m", "-f", "{{.Dir}}", module); err != nil {
			return p, err
		}
	}
	return p, nil
}

func replaceStamp(stamp, others string) error {
	stale, err := filepath.Glob(others)
	for _, file := range stale {
		err = errors.Join(err, os.Remove(file))
	}
	return errors.Join(err, os.WriteFile(stamp, nil, 0o600))
}

// linkerFlags stamp the version, without which clients reject the API server.
func linkerFlags(of program, version string) string {
	parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
	flags := "-s -w"
	if of.name == "helm" {
		return flags
	}
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s", pkg, version, parts[0], parts[1])
	}
	return flags
}

func compile(ctx context.Context, progress io.Writer, dir string, args ...string) error {
	done := make(chan error, 1)
	go func() {
		_, err := goCommand(ctx, dir, append([]string{"build"}, args...)...)
		done <- err
	}()
	for start := time.Now(); ; {
		select {
		case err := <-done:
			return err
		case <-time.After(30 * time.Second):
			fmt.Fprintf(progress, "      still compiling, %s so far\n", time.Since(start).Round(time.Second))
		}
	}
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	p, err := startProcess(cmd)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, p.kill)()
	if <-p.exited; p.err != nil {
		return "", errors.Join(ctx.Err(), fmt.Errorf("go %s: %w\n%s", args[0], p.err, &stderr))
	}
	return strings.TrimSpace(stdout.String()), nil
}

func findRoot() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "test", "sandbox", "build.go")) {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("the sandbox must be started from within the healthgate checkout"), err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

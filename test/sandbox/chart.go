package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// HealthgateNamespace is where Helm installs the chart.
const HealthgateNamespace = "healthgate-system"

// Chart returns the folder of healthgate's chart.
func (p Programs) Chart() string { return filepath.Join(p.Root, "manifests", "chart") }

// WithValues adds values, in YAML, to every later Install.
func WithValues(values string) Part {
	return func(s *Sandbox, _ context.Context) error {
		s.values = append(s.values, values)
		return nil
	}
}

// Install has the real Helm install or upgrade the chart, with values in YAML. No server runs until StartHealthgate.
func (s *Sandbox) Install(ctx context.Context, values ...string) error {
	args := []string{"upgrade", "--install", "--create-namespace", "--force-conflicts", "healthgate", s.Chart()}
	for i, text := range append(s.values, values...) {
		file := s.file(fmt.Sprintf("values-%d.yaml", i))
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return err
		}
		args = append(args, "--values="+file)
	}
	return s.Helm(ctx, args...)
}

// Helm runs it in healthgate's namespace.
func (s *Sandbox) Helm(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, s.Path("helm"), append(args, "--namespace="+HealthgateNamespace)...)
	cmd.Env = []string{"KUBECONFIG=" + s.Kubeconfig, "HOME=" + s.dir}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("helm %s: %w\n%s", args[0], err, output)
	}
	return nil
}

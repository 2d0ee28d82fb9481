package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const (
	mostMiB        = 512
	needsMoreWords = "it needs more memory than healthgate gives to one check"
)

// onOwnForMemory runs no resource manager, so every payload stays unapplied, and the reconciler has to read it.
func onOwnForMemory(t *testing.T) env {
	t.Helper()
	return onOwnAlone(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddHealthgate)
}

// smallMaps returns 31 MiB of YAML in that many documents. Parsed, it takes fifty times as much.
func smallMaps(documents int) string {
	const item = "- a: b\n"
	var text strings.Builder
	for i := range documents {
		fmt.Fprintf(&text, "---\napiVersion: a.example/v1\nkind: Widget\nmetadata: {name: w%d}\nitems:\n%s", i, strings.Repeat(item, 31<<20/documents/len(item)))
	}
	return text.String()
}

// compressedSecret uses Brotli's largest window, which costs a decoder the most memory.
func (e env) compressedSecret(name, text string) *corev1.Secret {
	e.Helper()
	var packed bytes.Buffer
	writer := brotli.NewWriterOptions(&packed, brotli.WriterOptions{Quality: 5, LGWin: 24})
	_, err := writer.Write([]byte(text))
	e.must(err)
	e.must(writer.Close())
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: name},
		Data: map[string][]byte{"data.yaml.br": packed.Bytes()},
	}
}

func (e env) store(secret *corev1.Secret) string {
	e.Helper()
	secret = secret.DeepCopy()
	secret.Namespace = e.ns
	e.must(e.Client.Create(e.Context(), secret))
	return secret.Name
}

func (e env) createWith(secret string) *outcome {
	e.Helper()
	return e.send(func(c client.Client) error {
		return c.Create(e.Context(), fixture.ManagedResource(e.ns, addon, secret))
	})
}

func (e env) writeFile(name, content string) string {
	e.Helper()
	path := filepath.Join(e.TempDir(), name)
	e.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// updateTo returns the path of a file with the Secret, and the ManagedResource that points to it.
func (e env) updateTo(secret *corev1.Secret) string {
	e.Helper()
	secretYAML, err := yaml.Marshal(secret)
	e.must(err)
	mrYAML, err := yaml.Marshal(fixture.ManagedResource(e.ns, addon, secret.Name))
	e.must(err)
	return e.writeFile("update.yaml", string(secretYAML)+"---\n"+string(mrYAML))
}

func (e env) expectServerWithinMemory(when string) {
	e.Helper()
	usage, err := e.Healthgate.Usage()
	e.must(err)
	if e.Logf("the server's peak %s is %.0f MiB", when, usage.PeakMiB); usage.PeakMiB >= mostMiB {
		e.Errorf("that is not under %d MiB", mostMiB)
	}
}

// restartAfresh takes the conditions away while the server is down, so that their return shows that it has read the
// payloads again.
func (e env) restartAfresh(tenants ...env) {
	e.Helper()
	e.must(e.Healthgate.Stop())
	for _, tenant := range tenants {
		tenant.kubectl(0, "", "patch", "mr/addon", "--subresource=status", "--type=merge", "-p", `{"status":{"conditions":null}}`)
	}
	e.must(e.AddHealthgate(e.Context()))
}

// runWithinMemory runs the command line. It polls for the peak, since that in a child's rusage includes its parent's.
func (e env) runWithinMemory(wantExitCode int, args ...string) string {
	e.Helper()
	var output bytes.Buffer
	cmd := exec.CommandContext(e.Context(), e.Path("kubectl-healthgate"), append(args, "-n", e.ns)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + e.Kubeconfig, "HOME=" + e.TempDir()}, &output, &output
	e.must(cmd.Start())
	peakKiB := 0
	for ; ; time.Sleep(5 * time.Millisecond) {
		// The line is gone once the process has ended.
		_, line, running := strings.Cut(string(e.read("/proc", fmt.Sprint(cmd.Process.Pid), "status")), "VmHWM:")
		if !running {
			break
		}
		_, err := fmt.Sscan(line, &peakKiB)
		e.must(err)
	}
	_ = cmd.Wait() // The exit code is checked below.
	if e.Logf("the peak of %s is %d MiB", args[0], peakKiB>>10); peakKiB == 0 || peakKiB>>10 >= mostMiB {
		e.Errorf("that is not under %d MiB", mostMiB)
	}
	if code := cmd.ProcessState.ExitCode(); code != wantExitCode {
		e.Errorf("%q exited with %d, not %d:\n%.2000s", args, code, wantExitCode, &output)
	}
	return output.String()
}

// atOnce sends a request for each tenant at the same moment.
func atOnce(tenants []env, request func(env) *outcome) []*outcome {
	outcomes := make([]*outcome, len(tenants))
	var sending sync.WaitGroup
	for i, tenant := range tenants {
		sending.Go(func() { outcomes[i] = request(tenant) })
	}
	sending.Wait()
	return outcomes
}

func TestHostilePayloadsNeitherExhaustTheServerNorGetOthersPastIt(t *testing.T) {
	e := onOwnForMemory(t)

	t.Run("24 past the limit at once", func(t *testing.T) {
		e := e.in(t)
		bomb := e.compressedSecret("bomb", strings.Repeat("#", 33<<20))
		tenants := make([]env, 24)
		for i := range tenants {
			tenants[i] = e.in(t)
			tenants[i].store(bomb)
		}
		expectDenied := func(outcomes []*outcome) {
			t.Helper()
			admitted := 0
			for _, o := range outcomes {
				if !strings.Contains(o.denial, "payload-too-large") {
					admitted++
					t.Log(o.text())
				}
			}
			if admitted > 0 {
				t.Fatalf("%d are not denied", admitted)
			}
		}
		defer e.expectServerWithinMemory("with 24 payloads past the limit")
		expectDenied(atOnce(tenants, func(e env) *outcome { return e.createWith(bomb.Name) }))
		for _, tenant := range tenants {
			tenant.expectAdmitted(tenant.create(manifest("v1", "ConfigMap", tenant.ns, "a", "")))
		}
		expectDenied(atOnce(tenants, func(e env) *outcome { return e.patch(fixture.ManagedResource(e.ns, addon), pointTo(bomb.Name)) }))
	})

	t.Run("31 MiB of small maps", func(t *testing.T) {
		e, neighbour := e.in(t), e.in(t)
		maps := e.compressedSecret("maps", smallMaps(124))
		typo := neighbour.writeSecret(fixture.WithTypo(e.deployment("api", "1")))

		// It is within the limits, so it is admitted, and meanwhile a neighbour's typo is still denied.
		outcomes := make(chan *outcome, 1)
		go func() {
			defer close(outcomes)
			outcomes <- e.createWith(e.store(maps))
		}()
		var o *outcome
		for done := false; !done; {
			neighbour.expect(neighbour.createWith(typo), "payload-undecodable", "")
			select {
			case o, done = <-outcomes:
				if !done {
					t.FailNow()
				}
			case <-time.After(100 * time.Millisecond):
			}
		}
		if o.denial != "" || len(o.warnings) == 0 {
			t.Fatalf("want only a warning, got:\n%s", o.text())
		}
		e.awaitCondition("ConfigurationValid", "Unknown", needsMoreWords)
		e.expectServerWithinMemory("with small maps")

		e.restartAfresh(e)
		neighbour.expect(neighbour.createWith(typo), "payload-undecodable", "")
		e.awaitCondition("ConfigurationValid", "Unknown", needsMoreWords)
		e.expectServerWithinMemory("with small maps, after a restart")
		if e.metric(`healthgate_payload_memory_refusals_total{priority="background",reason="too-large"}`) == 0 {
			t.Error("giving up does not show in the metric")
		}

		maps.Name = "again"
		e.expectText(e.runWithinMemory(0, "check", "-f", e.updateTo(maps)), needsMoreWords)
	})
}

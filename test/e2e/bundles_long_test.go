//go:build long

package e2e

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/utils/managedresources"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// The two targets are checked in different ways. In the shoot every object gets a dry run. In the seed, CRDs, RBAC and
// webhooks are only read.
func TestPublishedChartsAndManifestsAreNeverDenied(t *testing.T) {
	// Beside other tests, the dry runs of large CRDs miss the gate's deadline.
	e := onOwnWithGardener(t, onOwnAlone)
	e.muteWebhooks()
	e.asSeed()
	var targets sync.WaitGroup
	for _, target := range []string{"seed", "shoot"} {
		targets.Go(func() {
			for _, name := range slices.Sorted(maps.Keys(publishedBundles)) {
				switch b := publishedBundles[name]; {
				case target == "seed":
					t.Run("seed/"+name, func(t *testing.T) { e.in(t).installAndUpgrade(b) })
				case !b.seedOnly:
					t.Run("shoot/"+name, func(t *testing.T) { e.in(t).forShoot().installAndUpgrade(b) })
				}
			}
		})
	}
	targets.Wait()
	e.expectTargetsWereReached()
}

// publishedBundle is what another project ships to install itself.
type publishedBundle struct {
	module string
	// namespace is the one that it is installed to, unless it brings its own.
	namespace string
	sources   []bundleSource
	// needs are what its manual asks for first.
	needs []sandbox.Part
	// seedOnly is set if it needs what Gardener puts on a seed.
	seedOnly bool
	// makesWay is set if it must be removed again, because a later bundle has the same objects.
	makesWay bool
	// onCreation are all the warnings that it may get. Its update may get none.
	onCreation []trueWarning
}

// bundleSource returns YAML from a module's folder.
type bundleSource func(e env, folder, namespace string) string

func plainFiles(patterns ...string) bundleSource {
	return func(e env, folder, _ string) string {
		var texts []string
		for _, pattern := range patterns {
			paths, err := filepath.Glob(filepath.Join(folder, pattern))
			if len(paths) == 0 {
				e.Fatalf("no file matches %s: %v", pattern, err)
			}
			for _, path := range paths {
				texts = append(texts, string(e.read(path)))
			}
		}
		return strings.Join(texts, "\n---\n")
	}
}

func kustomization(path string) bundleSource {
	return func(e env, folder, _ string) string {
		return e.printed("kubectl", "kustomize", filepath.Join(folder, path))
	}
}

// helmChart renders a chart with its hooks. Its subcharts are taken from the module too, where Helm would fetch them.
func helmChart(path, values string, subcharts ...string) bundleSource {
	return func(e env, folder, namespace string) string {
		chart := e.TempDir()
		e.must(os.CopyFS(chart, os.DirFS(filepath.Join(folder, path))))
		for _, subchart := range subcharts {
			e.must(os.CopyFS(filepath.Join(chart, "charts", filepath.Base(subchart)), os.DirFS(filepath.Join(folder, subchart))))
		}
		return e.printed("helm", "template", filepath.Base(path), chart, "--namespace", namespace, "--values", e.tempFile(values),
			"--include-crds", "--skip-tests", "--kube-version", kubernetesVersion.String())
	}
}

// printed returns the output of a program that needs no cluster.
func (e env) printed(program string, args ...string) string {
	e.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(e.Context(), programs.Path(program), args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + e.TempDir()}, &complaints
	output, err := cmd.Output()
	if err != nil {
		e.Fatalf("%s: %v: %s", program, err, &complaints)
	}
	return string(output)
}

func (e env) installAndUpgrade(b publishedBundle) {
	e.goOutput(".", "mod", "download", b.module)
	folder := strings.TrimSpace(e.goOutput(".", "list", "-m", "-f", "{{.Dir}}", b.module))
	var texts []string
	for _, source := range b.sources {
		texts = append(texts, source(e, folder, b.namespace))
	}
	text := strings.Join(texts, "\n---\n")
	if b.namespace != "" {
		e.must(e.target().EnsureNamespace(e.Context(), b.namespace))
	}
	for _, need := range b.needs {
		e.must(need(e.target(), e.Context()))
	}

	mr := fixture.ManagedResource(e.ns, addon, e.storePayload("first", text))
	if e.inShoot {
		mr.Spec.Class = nil
	}
	if b.makesWay {
		defer func() {
			e.must(client.IgnoreNotFound(e.Client.Delete(e.Context(), mr)))
			// Two dozen large CRDs can take longer to go than eventually waits.
			e.must(managedresources.WaitUntilDeleted(e.within(5*time.Minute), e.Client, e.ns, addon))
		}()
	}
	creation := e.witness()
	e.must(creation.Create(e.Context(), mr))
	creation.expectOnly(b.onCreation)
	e.awaitApplied()

	update, patch := e.witness(), pointTo(e.storePayload("second", e.withNewImages(text)))
	e.must(update.Patch(e.Context(), mr, client.RawPatch(patchType(patch), []byte(patch))))
	update.expectOnly(nil)
	update.expectStamps(*e.managedResource())
	e.awaitApplied()
	e.Logf("%d objects", len(e.managedResource().Status.Resources))
}

// storePayload writes it as Gardener does: compressed, and immutable.
func (e env) storePayload(name, text string) string {
	e.Helper()
	secret := e.compressedSecret(name, text)
	secret.Immutable = new(true)
	return e.store(secret)
}

var (
	longRunningKind = regexp.MustCompile(`(?m)^kind: "?(Deployment|DaemonSet|StatefulSet|FluentBit)\b`)
	imageLine       = regexp.MustCompile(`(?m)^([ -]*image: +["']?[^\s"':@]+)[^\s"']*`)
)

// withNewImages gives every image another tag. Jobs keep theirs, since a Job's template is immutable.
func (e env) withNewImages(text string) string {
	e.Helper()
	var documents []string
	changed := false
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		e.must(err)
		if longRunningKind.Match(document) && imageLine.Match(document) {
			document, changed = imageLine.ReplaceAll(document, []byte("${1}:next")), true
		}
		documents = append(documents, string(document))
	}
	if !changed {
		e.Fatal("the bundle has no image")
	}
	return strings.Join(documents, "---\n")
}

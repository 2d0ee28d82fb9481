//go:build long

package e2e

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	"github.com/gardener/gardener/pkg/utils/oci"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// The release that the tests build, and its files.
const (
	distVersion  = "v9.8.7"
	distPrograms = "healthgate_v9.8.7_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
	distChart    = "healthgate-9.8.7.tgz"
	distArtifact = "healthgate_v9.8.7_chart_oci.tar"
	distSBOM     = "healthgate_v9.8.7_sbom.cdx.json"
	distKrew     = "healthgate_v9.8.7_krew.yaml"
)

// makeDist builds the release for this platform, and returns its folder.
func (e env) makeDist(variables ...string) string {
	e.Helper()
	dist := e.TempDir()
	e.run(e.Root, nil, "make", append(variables, "dist", "VERSION="+distVersion, "DIST="+dist, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)...)
	return dist
}

func (e env) run(dir string, variables []string, program string, args ...string) string {
	e.Helper()
	cmd := exec.CommandContext(e.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), variables...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		e.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func (e env) untar(archive string) (dir string) {
	e.Helper()
	dir = e.TempDir()
	e.run(dir, nil, "tar", "-xf", archive)
	return dir
}

// expectProgramsDenyTheTypo runs the two programs of a folder in place of the checkout's.
func (e env) expectProgramsDenyTheTypo(dir, version string) {
	e.Helper()
	e.expectText(e.run(dir, nil, "./webhook", "--version"), "healthgate "+version)
	e.expectText(e.run(dir, nil, "./kubectl-healthgate", "version"), "healthgate "+version)

	e.Programs = e.With(dir, "webhook", "kubectl-healthgate")
	e.must(e.AddHealthgate(e.Context()))
	e.expectText(e.metricsPage(), `healthgate_build_info{version="`+version)
	typo := e.updateFile(fixture.WithTypo(e.deployment("api", "1")))
	e.expectText(e.kubectl(1, typo, "healthgate", "check", "-f", "-"), "payload-undecodable")
	e.expectText(e.kubectl(1, typo, "apply", "-f", "-"), "denied the request: payload-undecodable")
	e.must(e.Healthgate.Stop())
}

// A compiler would starve a test beside it.
func TestReleasedProgramsWorkOutsideTheCheckout(t *testing.T) {
	e := onOwnAlone(t, (*sandbox.Sandbox).AddSeedAPIs)
	dist := e.makeDist()
	e.must(e.Helm(t.Context(), "lint", "--strict", filepath.Join(dist, distChart)))
	unpacked := e.untar(filepath.Join(dist, distPrograms))
	info, err := buildinfo.ReadFile(filepath.Join(unpacked, "webhook"))
	e.must(err)
	e.expectText(info.String(), "CGO_ENABLED=0")
	e.expectProgramsDenyTheTypo(unpacked, distVersion)
	if runtime.GOOS == "linux" {
		e.expectImage(e.untar(filepath.Join(dist, "healthgate_"+distVersion+"_oci.tar")), distVersion)
	}

	// git finds the module's URL in a repository that has the files as they are now.
	repository, bin := t.TempDir(), t.TempDir()
	e.run(repository, nil, "git", "init", "--quiet", "--initial-branch=main")
	e.run(repository, nil, "git", "--work-tree="+e.Root, "add", "--all")
	e.run(repository, nil, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false", "commit", "--quiet", "--message=Test")
	const module = "github.com/healthgate/healthgate"
	e.run(bin, []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/...@"+strings.TrimSpace(e.run(repository, nil, "git", "rev-parse", "HEAD")))
	e.in(t).expectProgramsDenyTheTypo(bin, "v0.0.0-")
}

func TestAReleaseHasItsChartForRegistriesAndItsSBOM(t *testing.T) {
	e := onOwnAlone(t)
	dist := e.makeDist()
	sums := string(e.read(dist, "SHA256SUMS"))
	for _, name := range []string{distPrograms, distChart, distArtifact, distSBOM, distKrew} {
		e.expectText(sums, fmt.Sprintf("%x  %s\n", sha256.Sum256(e.read(dist, name)), name))
	}
	e.expectChartIsPulled(e.untar(filepath.Join(dist, distArtifact)), e.read(dist, distChart))
	e.expectSBOMOf(e.untar(filepath.Join(dist, distPrograms)), e.read(dist, distSBOM))

	e.expectText(string(e.read(dist, distKrew)), fmt.Sprintf("sha256: %x\n", sha256.Sum256(e.read(dist, distPrograms))), "/"+distVersion+"/"+distPrograms+"\n")
	unpacked := e.untar(filepath.Join(dist, distPrograms))
	e.expectText(e.run(unpacked, []string{"PATH=" + unpacked}, "./kubectl_complete-healthgate", "wait", "a", "--for", "h"), "healthy\n:4\n")

	// A copy has other times on its files, as another checkout would.
	chart := t.TempDir()
	e.must(os.CopyFS(chart, os.DirFS(e.Chart())))
	if again := string(e.read(e.makeDist("CHART="+chart), "SHA256SUMS")); again != sums {
		t.Errorf("one build has the checksums\n%sand the next\n%s", sums, again)
	}
}

// expectChartIsPulled pushes an OCI layout to a registry under its own tag, and has Gardener and Helm pull from there.
func (e env) expectChartIsPulled(dir string, want []byte) {
	e.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	index, err := layout.ImageIndexFromPath(dir)
	e.must(err)
	entries, err := index.IndexManifest()
	e.must(err)
	artifact, err := index.Image(entries.Manifests[0].Digest)
	e.must(err)
	repository := server.Listener.Addr().String() + "/charts/healthgate"
	tag, err := name.NewTag(repository + ":" + entries.Manifests[0].Annotations[ocispec.AnnotationRefName])
	e.must(err)
	e.must(remote.Write(tag, artifact, remote.WithContext(e.Context())))

	byGardener, err := oci.NewHelmRegistry(e.Client).Pull(e.Context(), &gardencorev1.OCIRepository{Repository: &repository, Tag: new("9.8.7")})
	e.must(err)
	pulled := e.TempDir()
	e.must(e.Helm(e.Context(), "pull", "oci://"+repository, "--version=9.8.7", "--plain-http", "--destination="+pulled))
	for who, got := range map[string][]byte{"Gardener": byGardener, "Helm": e.read(pulled, distChart)} {
		if !bytes.Equal(got, want) {
			e.Errorf("the %d bytes that %s has pulled are not the packaged chart", len(got), who)
		}
	}
}

// expectSBOMOf compares what a CycloneDX document says of the programs in a folder with what Go says.
func (e env) expectSBOMOf(dir string, document []byte) {
	e.Helper()
	var bom struct {
		Components []struct {
			Ref           string `json:"bom-ref"`
			Name, Version string
			Hashes        []struct{ Content string }
		}
		Dependencies []struct {
			Ref       string
			DependsOn []string
		}
	}
	e.must(json.Unmarshal(document, &bom))
	modules, sums, linked := map[string]string{}, map[string]string{}, map[string][]string{}
	for _, c := range bom.Components {
		if modules[c.Ref] = c.Name + " " + c.Version; len(c.Hashes) > 0 {
			sums[c.Ref] = c.Hashes[0].Content
		}
	}
	for _, d := range bom.Dependencies {
		for _, ref := range d.DependsOn {
			linked[d.Ref] = append(linked[d.Ref], modules[ref])
		}
	}
	for _, program := range []string{"webhook", "kubectl-healthgate"} {
		var want []string
		for line := range strings.Lines(e.run(dir, nil, "go", "version", "-m", program)) {
			switch fields := strings.Fields(line); fields[0] {
			case program + ":":
				want = append(want, "stdlib "+fields[1])
			case "dep":
				want = append(want, fields[1]+" "+fields[2])
			}
		}
		ref := runtime.GOOS + "_" + runtime.GOARCH + "/" + program
		slices.Sort(want)
		if got := slices.Sorted(slices.Values(linked[ref])); len(want) < 2 || !slices.Equal(got, want) {
			e.Errorf("the SBOM gives %s the modules\n%q\nand Go\n%q", program, got, want)
		}
		if sum := fmt.Sprintf("%x", sha256.Sum256(e.read(dir, program))); sums[ref] != sum {
			e.Errorf("the SBOM gives %s the checksum %q, but it has %s", program, sums[ref], sum)
		}
	}
}

// expectImage follows an OCI layout down to its program, and runs that.
func (e env) expectImage(dir, version string) {
	e.Helper()
	blob := func(d ocispec.Descriptor) string {
		path := filepath.Join(dir, ocispec.ImageBlobsDir, "sha256", d.Digest.Encoded())
		if sum := fmt.Sprintf("%x", sha256.Sum256(e.read(path))); sum != d.Digest.Encoded() {
			e.Errorf("the blob %s has the digest %s", d.Digest, sum)
		}
		return path
	}
	var (
		top, index ocispec.Index
		manifest   ocispec.Manifest
		image      ocispec.Image
	)
	e.must(json.Unmarshal(e.read(dir, ocispec.ImageIndexFile), &top))
	e.must(json.Unmarshal(e.read(blob(top.Manifests[0])), &index))
	e.must(json.Unmarshal(e.read(blob(index.Manifests[0])), &manifest))
	e.must(json.Unmarshal(e.read(blob(manifest.Config)), &image))
	if image.Config.User != "65532:65532" || manifest.Config.MediaType != ocispec.MediaTypeImageConfig || len(manifest.Layers) != 1 {
		e.Errorf("got %+v and %+v", manifest, image)
	}
	e.expectText(e.run(e.untar(blob(manifest.Layers[0])), nil, "."+image.Config.Entrypoint[0], "--version"), version)
}

//go:build long

package e2e

import (
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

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
	const version = "v9.8.7"
	dist := t.TempDir()
	e.run(e.Root, nil, "make", "dist", "VERSION="+version, "DIST="+dist, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	archive := fmt.Sprintf("healthgate_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	for _, name := range []string{archive, "healthgate-9.8.7.tgz"} {
		e.expectText(string(e.read(dist, "SHA256SUMS")), fmt.Sprintf("%x  %s\n", sha256.Sum256(e.read(dist, name)), name))
	}
	e.must(e.Helm(t.Context(), "lint", "--strict", filepath.Join(dist, "healthgate-9.8.7.tgz")))
	unpacked := e.untar(filepath.Join(dist, archive))
	info, err := buildinfo.ReadFile(filepath.Join(unpacked, "webhook"))
	e.must(err)
	e.expectText(info.String(), "CGO_ENABLED=0")
	e.expectProgramsDenyTheTypo(unpacked, version)
	if runtime.GOOS == "linux" {
		e.expectImage(e.untar(filepath.Join(dist, "healthgate_"+version+"_oci.tar")), version)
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

// expectImage follows an OCI layout down to its program, and runs that.
func (e env) expectImage(layout, version string) {
	e.Helper()
	blob := func(d ocispec.Descriptor) string {
		path := filepath.Join(layout, ocispec.ImageBlobsDir, "sha256", d.Digest.Encoded())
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
	e.must(json.Unmarshal(e.read(layout, ocispec.ImageIndexFile), &top))
	e.must(json.Unmarshal(e.read(blob(top.Manifests[0])), &index))
	e.must(json.Unmarshal(e.read(blob(index.Manifests[0])), &manifest))
	e.must(json.Unmarshal(e.read(blob(manifest.Config)), &image))
	if image.Config.User != "65532:65532" || manifest.Config.MediaType != ocispec.MediaTypeImageConfig || len(manifest.Layers) != 1 {
		e.Errorf("got %+v and %+v", manifest, image)
	}
	e.expectText(e.run(e.untar(blob(manifest.Layers[0])), nil, "."+image.Config.Entrypoint[0], "--version"), version)
}

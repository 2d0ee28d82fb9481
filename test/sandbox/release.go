package sandbox

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// releasesFile is also read by tools/compat.
const releasesFile = "tools/compat/releases.txt"

// Releases returns the released commits.
func (p Programs) Releases() (commits []string, _ error) {
	content, err := os.ReadFile(filepath.Join(p.Root, releasesFile))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		commits = append(commits, strings.Fields(line)...)
	}
	if len(commits) == 0 {
		return nil, fmt.Errorf("%s lists no release", releasesFile)
	}
	return commits, nil
}

// BuildRelease builds the server and the plugin of a released commit. It returns the programs with those two in place
// of the checkout's, and the folder of the release's chart.
func (p Programs) BuildRelease(ctx context.Context, commit string) (_ Programs, chart string, _ error) {
	// tools/compat uses the same folder, so that Go compiles a release once for both.
	release := Programs{Root: filepath.Join(p.Root, ".sandbox", "release", commit)}
	if !exists(release.Root) {
		if err := p.extract(ctx, commit, release.Root); err != nil {
			return p, "", err
		}
	}
	bin := release.Path("")
	err := compile(ctx, io.Discard, release.Root, "-o", bin+string(filepath.Separator), "./cmd/...")
	return p.With(bin, "webhook", "kubectl-healthgate"), release.Chart(), err
}

func (p Programs) extract(ctx context.Context, commit, dir string) error {
	var stderr bytes.Buffer
	git := exec.CommandContext(ctx, "git", "archive", "--format=zip", commit)
	git.Dir, git.Stderr = p.Root, &stderr
	archive, err := git.Output()
	if err != nil {
		return fmt.Errorf("cannot read release %s from the git history; in a shallow clone, run \"git fetch --unshallow\": %w\n%s", commit, err, &stderr)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	// An interrupted run must not leave half a release under the final name.
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.CopyFS(partial, files); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

// CallWebhooksOverHTTP1 restarts the API server so that it calls a URL on loopback as it would a Service: over many
// connections, which Balance can spread over old and new replicas. With HTTP/2 it would keep a single one.
func (s *Sandbox) CallWebhooksOverHTTP1(ctx context.Context) (err error) {
	s.apiServer.kill()
	if s.apiServer, err = s.launch("kube-apiserver", "kube-apiserver", []string{"DISABLE_HTTP2=true"}, s.apiServer.cmd.Args[1:]...); err != nil {
		return err
	}
	return s.awaitAPIServer(ctx)
}

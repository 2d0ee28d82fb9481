package sandbox

import (
	"context"
	"io"
	"path/filepath"
	"strings"
)

// Releases returns a folder with the source of each released commit. It has the commit's name.
func (p Programs) Releases(ctx context.Context) ([]string, error) {
	folders, err := goCommand(ctx, filepath.Join(p.Root, "tools"), "run", "./compat", "-list")
	return strings.Split(folders, "\n"), err
}

// BuildRelease builds the server and the plugin in one of those folders. It returns the programs with those two in
// place of the checkout's, and the folder of the release's chart.
func (p Programs) BuildRelease(ctx context.Context, folder string) (_ Programs, chart string, _ error) {
	release := Programs{Root: folder}
	bin := release.Path("")
	err := compile(ctx, io.Discard, release.Root, "-o", bin+string(filepath.Separator), "./cmd/...")
	return p.With(bin, "webhook", "kubectl-healthgate"), release.Chart(), err
}

// CallWebhooksOverHTTP1 restarts the API server so that it calls a URL on loopback as it would a Service: over many
// connections, which Balance can spread over old and new replicas. With HTTP/2 it would keep a single one.
func (s *Sandbox) CallWebhooksOverHTTP1(ctx context.Context) (err error) {
	if s.apiServer, err = s.relaunch(s.apiServer, "DISABLE_HTTP2=true"); err != nil {
		return err
	}
	return s.awaitAPIServer(ctx)
}

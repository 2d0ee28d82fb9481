package oci

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/registry"
)

func digestOf(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func manifestOf(archive string) string {
	return fmt.Sprintf(`{"schemaVersion": 2, "config": {"mediaType": %q, "digest": %q, "size": 2}, "layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`,
		registry.ConfigMediaType, digestOf("{}"), registry.ChartLayerMediaType, digestOf(archive), len(archive))
}

// startRegistry serves, to one user, charts whose content is their tag. It returns the host, and Helm's file of
// credentials, which does not exist yet.
func startRegistry(t *testing.T) (host, credentials string) {
	home := t.TempDir()
	for _, variable := range []string{"HOME", "PATH", "DOCKER_CONFIG", "HELM_CONFIG_HOME"} {
		t.Setenv(variable, home)
	}
	t.Setenv("HELM_REGISTRY_CONFIG", "")

	content := map[string]string{"list": `{"tags": ["1.0.0", "1.1.0_b", "2.0.0", "3.0.0-rc.1"]}`, digestOf("{}"): "{}"}
	for _, tag := range []string{"1.0.0", "1.1.0_b", "2.0.0"} {
		content[tag], content[digestOf(manifestOf(tag))], content[digestOf(tag)] = manifestOf(tag), manifestOf(tag), tag
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := content[path.Base(r.URL.Path)]
		switch user, password, _ := r.BasicAuth(); {
		case user != "user" || password != "test":
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/huge/"):
			w.Header().Set("Content-Length", strconv.Itoa(maxBytes+1))
		case !found || !strings.HasPrefix(r.URL.Path, "/v2/charts/demo/"):
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			w.Header().Set("Docker-Content-Digest", digestOf(body))
			_, _ = io.WriteString(w, body)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), filepath.Join(home, registry.CredentialsFileBasename)
}

func logIn(t *testing.T, host, file string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("user:test"))), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAChartIsPulledByTagRangeOrDigest(t *testing.T) {
	host, credentials := startRegistry(t)
	logIn(t, host, credentials)
	for _, c := range []struct{ path, version, want, wantErr string }{
		{"/charts/demo:1.0.0", "", "1.0.0", ""},
		{"/charts/demo", "", "2.0.0", ""},
		{"/charts/demo", "^1", "1.1.0_b", ""},
		{"/charts/demo:1.1.0+b", "", "1.1.0_b", ""},
		{"/charts/demo@" + digestOf(manifestOf("1.0.0")), "", "1.0.0", ""},
		{"/charts/demo:2.0.0@" + digestOf(manifestOf("1.0.0")), "", "", "digest mismatch"},
		{"/charts/demo:1.0.0", "2.0.0", "", "version mismatch"},
		{"/charts/demo:9.0.0", "", "", "not found"},
		{"/charts/huge:1.0.0", "", "", "larger than 32 MiB"},
		{"", "", "", "not of the form"},
	} {
		pulled, err := Pull(t.Context(), "oci://"+host+c.path, Options{Version: c.version, PlainHTTP: true})
		if string(pulled.Archive) != c.want || !strings.Contains(fmt.Sprint(err), c.wantErr) || err == nil && pulled.Digest != digestOf(manifestOf(c.want)) {
			t.Errorf("%+v: got %+v, %v", c, pulled, err)
		}
	}
}

func TestAPullNeedsHelmsCredentialsAndTLSAndEndsWithItsContext(t *testing.T) {
	host, _ := startRegistry(t)
	expect := func(ctx context.Context, plainHTTP bool, want string) {
		t.Helper()
		if _, err := Pull(ctx, "oci://"+host+"/charts/demo:1.0.0", Options{PlainHTTP: plainHTTP}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	expect(t.Context(), true, "credential not found")

	elsewhere := filepath.Join(t.TempDir(), "config.json")
	logIn(t, host, elsewhere)
	t.Setenv("HELM_REGISTRY_CONFIG", elsewhere)
	expect(t.Context(), true, "<nil>")
	expect(t.Context(), false, "HTTP response to HTTPS client")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	expect(ended, true, "context canceled")
}

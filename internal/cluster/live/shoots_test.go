package live

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// kubeconfigSecret holds a kubeconfig that no test sends a request with.
func kubeconfigSecret(name, cluster, user string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}, Data: map[string][]byte{"kubeconfig": fmt.Appendf(nil, `
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://shoot.invalid", %s}}]
users: [{name: a, user: {%s}}]`, cluster, user)}}
}

func TestAKubeconfigMustBeSelfContained(t *testing.T) {
	for _, c := range []struct{ cluster, user, want string }{
		{"", "exec: {command: S3CR3T}", "runs a command"},
		{"", "auth-provider: {name: oidc}", "runs a command or a plugin"},
		{"", "tokenFile: S3CR3T", "reads a local file"},
		{"", "client-certificate: S3CR3T", "reads a local file"},
		{"", "client-key: S3CR3T", "reads a local file"},
		{"certificate-authority: S3CR3T", "", "reads a local file"},
		{"", "token: [S3CR3T]", "does not parse"},
	} {
		// The fallback must not be tried.
		seed := fake.NewFakeClient(kubeconfigSecret("gardener-internal", c.cluster, c.user), kubeconfigSecret("gardener", "", "token: a"))
		if _, _, err := NewShoots(seed, DefaultShootOptions).Connect(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "S3CR3T") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAClientIsKeptUntilItsKubeconfigChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seed := fake.NewFakeClient(kubeconfigSecret("gardener", "", "token: a"))
		shoots := NewShoots(seed, DefaultShootOptions)
		connectLater := func() plan.Target {
			time.Sleep(kubeconfigAge)
			target, _, err := shoots.Connect(t.Context(), "a")
			if err != nil {
				t.Fatal(err)
			}
			return target
		}
		first := connectLater()
		if connectLater() != first {
			t.Error("the client was built again")
		}
		if err := seed.Update(t.Context(), kubeconfigSecret("gardener", "", "token: b")); err != nil || connectLater() == first {
			t.Error("the new token is not used", err)
		}
		if _, _, err := shoots.Connect(t.Context(), "b"); !errors.Is(err, plan.ErrUnknownTarget) {
			t.Errorf("without a Secret: got %v", err)
		}
	})
}

// delayed is a shoot that takes that many nanoseconds to answer.
type delayed struct{ atomic.Int64 }

func (d *delayed) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case <-time.After(time.Duration(d.Load())):
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}

func TestOnlyTheFirstRequestWaitsForAShootThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shoot := &delayed{}
		b := &breaker{next: shoot, timeout: time.Second}
		expect := func(wait time.Duration, want error) {
			t.Helper()
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
			start := time.Now()
			response, err := b.RoundTrip(req)
			if err == nil {
				response.Body.Close()
			}
			if !errors.Is(err, want) || time.Since(start) != wait {
				t.Errorf("got %v after %s", err, time.Since(start))
			}
		}
		shoot.Store(int64(time.Hour))
		expect(time.Second, errShootDown)
		for range 5 {
			expect(0, errShootDown)
			time.Sleep(time.Minute)
		}
		shoot.Store(0)
		expect(0, errShootDown)
		synctest.Wait()
		expect(0, nil)
	})
}

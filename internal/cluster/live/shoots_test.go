package live

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/healthgate/healthgate/internal/metrics"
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

func TestTheRightToReadEitherKubeconfigIsEnough(t *testing.T) {
	for _, forbidden := range kubeconfigSecrets(true) {
		both := fake.NewFakeClient(kubeconfigSecret("gardener-internal", "", "token: gardener-internal"), kubeconfigSecret("gardener", "", "token: gardener"))
		seed := interceptor.NewClient(both, interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
				if key.Name == forbidden {
					return apierrors.NewForbidden(corev1.Resource("secrets"), key.Name, errors.New("no"))
				}
				return c.Get(ctx, key, obj)
			},
		})
		if configs, err := ShootConfigs(t.Context(), seed, "a"); len(configs) != 1 || configs[0].BearerToken == forbidden || !apierrors.IsForbidden(err) {
			t.Errorf("without %s: got %v, %v", forbidden, configs, err)
		}
		if _, name, err := NewShoots(seed, DefaultShootOptions).kubeconfig(t.Context(), "a"); err != nil || name == forbidden {
			t.Errorf("without %s: got %q, %v", forbidden, name, err)
		}
	}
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
		defer shoots.Disconnect("a")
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

func TestTheClientsHaveABoundThatShows(t *testing.T) {
	shoots, kubeconfig := NewShoots(nil, DefaultShootOptions), kubeconfigSecret("", "", "token: a").Data["kubeconfig"]
	for i := range mostShoots + 10 {
		if _, err := shoots.renew(fmt.Sprint(i), kubeconfig); err != nil {
			t.Fatal(err)
		}
	}
	if got := valueOf(t, metrics.ShootClients); got != mostShoots || shoots.clients.Len() != mostShoots {
		t.Errorf("there are %d clients, and the metric says %v", shoots.clients.Len(), got)
	}
	if shoots.clients.Clear(); valueOf(t, metrics.ShootClients) != 0 {
		t.Error("clients that are gone are still counted")
	}
}

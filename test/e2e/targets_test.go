package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// shootKubeconfig returns the shoot's, with an edit.
func (e env) shootKubeconfig(edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) []byte {
	e.Helper()
	config, err := clientcmd.LoadFromFile(e.Shoot.Kubeconfig)
	e.must(err)
	edit(config.Clusters["sandbox"], config.AuthInfos["admin"])
	content, err := clientcmd.Write(*config)
	e.must(err)
	return content
}

// closedURL is that of a server of the test's own that has ended.
func closedURL() string {
	server := httptest.NewTLSServer(nil)
	server.Close()
	return server.URL
}

func TestAShootsPayloadIsJudgedInTheShoot(t *testing.T) {
	e := onShared(t, noGrace).forShoot()
	e.ship(e.deployment("api", "1"), e.deployment("worker", "1"))
	e.kubectl(1, "", "get", "deployment/api")

	e.expect(e.rollOut(e.deployment("api", "1"), e.deployment("worker", "1"), service(e.ns, "api", "{ports: [{port: 70000}]}")), "object-invalid", "")
	e.expect(e.rollOut(strings.ReplaceAll(e.deployment("api", "1"), "app: api", "app: b"), e.deployment("worker", "1")), "immutable-field", "")
	e.crash("worker")
	e.expect(e.rollOut(e.deployment("api", "2"), e.deployment("worker", "1")), "unhealthy-rollout", "")
	e.expectAdmitted(e.rollOut(e.deployment("api", "2"), e.deployment("worker", "2")))
}

func TestAReleasesOutcomeIsReadInTheShoot(t *testing.T) {
	e := onShared(t, shortGrace).forShoot()
	e.ship(e.deployment("agent", "1"))
	e.expectAdmitted(e.rollOut(e.deployment("agent", "sound-in-shoot")))
	e.awaitRelease("sound-in-shoot", func(r releaseRow) bool { return r.Proven == 1 })
	e.expectAdmitted(e.rollOut(e.deployment("agent", "broken-in-shoot")))
	e.awaitRelease("broken-in-shoot", func(r releaseRow) bool { return r.Broken == 1 })
}

func TestAFrozenShootIsUnknownAndHoldsNothing(t *testing.T) {
	e := onShared(t, syncingEvery(time.Second)).forShoot()
	seed := e.in(t)
	for _, e := range []env{e, seed} {
		e.ship(e.deployment("api", "1"), e.deployment("worker", "1"))
		e.crash("worker")
	}
	thaw := e.Shoot.FreezeAPIServer()
	defer thaw()

	e.awaitCondition(workloadsHealthy, "Unknown", "does not answer")
	e.awaitAnnotation(e.managedResource(), "unknown")
	// The metric would also count the namespaces of earlier tests, which lead to the same shoot.
	e.eventually(func() error {
		if !regexp.MustCompile(`API server is down.*"` + e.ns + `"`).Match(e.read(e.LogFile("healthgate"))) {
			return errors.New("the log does not name the shoot as down")
		}
		return nil
	})
	// A request that had waited for the shoot would say that time ran out.
	o := e.tryRollOut(e.deployment("api", "2"), e.deployment("worker", "1"))
	e.expect(o, "", "object-invalid unhealthy-rollout")
	if strings.Contains(o.text(), "time ran out") {
		t.Error(o.text())
	}
	seed.expect(seed.rollOut(seed.deployment("api", "2"), seed.deployment("worker", "1")), "unhealthy-rollout", "")

	thaw()
	e.awaitCondition(workloadsHealthy, "False", `"worker"`)
}

func (e env) awaitShootsDown(want int) {
	e.Helper()
	e.eventually(func() error {
		if got := e.metric("healthgate_shoots_down"); got != want {
			return fmt.Errorf("%d shoots are down", got)
		}
		return nil
	})
}

// No reconciler runs on such a replica, so nothing but its probes can notice that the shoot is back.
func TestAReplicaThatDoesNotLeadJudgesAShootThatIsBack(t *testing.T) {
	e := withControllers.takeTurn(t).forShoot()
	called := e.freePort()
	e.must(e.Install(t.Context(), fmt.Sprint("url: https://127.0.0.1:", called)))
	e.must(e.StartHealthgate(t.Context(), e.freePort()))
	leader := e.leader()
	e.must(e.StartHealthgate(t.Context(), called))
	e.must(e.AwaitGate(t.Context(), true))
	e.ship(e.deployment("api", "1"))
	invalid := []string{e.deployment("api", "1"), service(e.ns, "api", "{ports: [{port: 70000}]}")}
	duringOutage := func(also func()) {
		defer e.Shoot.FreezeAPIServer()()
		if o := e.tryRollOut(invalid...); o.denial != "" || !strings.Contains(o.text(), "could not check") {
			t.Fatal(o.text())
		}
		also()
	}

	duringOutage(func() {})
	e.expect(e.tryRollOut(invalid...), "object-invalid", "")

	duringOutage(func() { e.awaitShootsDown(1) })
	e.awaitShootsDown(0)
	e.expect(e.tryRollOut(invalid...), "object-invalid", "")
	if e.leader() != leader || leader == e.Healthgate {
		t.Error("the replica that judged was the leader")
	}
}

// The Deployment controller writes the status several times in each rollout.
func TestADryRunIsAnsweredWhileTheObjectIsWrittenTo(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	var writes atomic.Int64
	for range 2 {
		writers.Go(func() {
			for ctx.Err() == nil {
				patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Busy","status":"True","message":"%d"}]}}`, writes.Load())
				api := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "api"}}
				if e.Client.Status().Patch(ctx, api, client.RawPatch(types.StrategicMergePatchType, patch)) == nil {
					writes.Add(1)
				}
			}
		})
	}
	for i := 0; i < 8 || writes.Load() < 100; i++ {
		e.expectAdmitted(e.tryRollOut(e.deployment("api", "2")))
		e.expect(e.tryRollOut(e.deployment("api", "2")+"        imagePullPolicy: Sometimes\n"), "object-invalid", "")
		if i > 1000 {
			t.Fatal("the writers do not get through")
		}
	}
}

func TestAHibernatedShootIsSuspended(t *testing.T) {
	e := onShared(t, syncingEvery(time.Hour)).forShoot()
	e.ship(e.deployment("api", "1"))
	hibernate := func(enabled string) {
		e.kubectl(0, "", "patch", "clusters.extensions.gardener.cloud/"+e.ns, "--type=merge", "-p", `{"spec":{"shoot":{"spec":{"hibernation":{"enabled":`+enabled+`}}}}}`)
	}
	hibernate("true")
	e.awaitCondition(workloadsHealthy, "Unknown", "hibernated")
	e.awaitAnnotation(e.managedResource(), "suspended")
	e.expectAdmitted(e.tryRollOut(e.deployment("api", "2")))
	hibernate("false")
	e.awaitAnnotation(e.managedResource(), "healthy")
}

func TestARenewedTokenIsFollowed(t *testing.T) {
	e := onShared(t, syncingEvery(time.Second)).forShoot()
	// Each token is bound to an account of its own, and dies with it.
	renew := func(name string) *corev1.ServiceAccount {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: name}}
		request := &authenticationv1.TokenRequest{}
		e.must(errors.Join(e.Shoot.Client.Create(t.Context(), account), e.Shoot.Client.SubResource("token").Create(t.Context(), account, request)))
		_, _, err := e.Shoot.Kubectl(t.Context(), "", "create", "rolebinding", name, "-n", e.ns, "--clusterrole=cluster-admin", "--serviceaccount="+e.ns+":"+name)
		e.must(err)
		e.must(e.SetShootKubeconfig(t.Context(), e.ns, e.shootKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			*user = clientcmdapi.AuthInfo{Token: request.Status.Token}
		})))
		return account
	}
	first := renew("first")
	e.ship(e.deployment("api", "1"))
	e.awaitCondition(workloadsHealthy, "True")

	e.must(e.Shoot.Client.Delete(t.Context(), first))
	e.awaitCondition(workloadsHealthy, "Unknown", "Unauthorized")
	renew("second")
	e.awaitCondition(workloadsHealthy, "True")
}

func TestAKubeconfigThatRunsACommandIsRefused(t *testing.T) {
	e := onShared(t, syncingEvery(time.Second)).forShoot()
	witness := filepath.Join(t.TempDir(), "ran")
	e.must(e.SetShootKubeconfig(t.Context(), e.ns, e.shootKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "/bin/sh", Args: []string{"-c", `: > "$0"`, witness}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}}
	})))
	e.expect(e.create(e.deployment("api", "1")), "", "object-invalid")
	e.awaitCondition(workloadsHealthy, "Unknown", `Secret "gardener-internal" is refused`)
	if _, err := os.Stat(witness); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the command ran: %v", err)
	}
}

package live

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

func valueOf(t *testing.T, gauge prometheus.Gauge) float64 {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(gauge)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	return families[0].GetMetric()[0].GetGauge().GetValue()
}

// answer returns a status code, or an error.
type answer func(*http.Request) (int, error)

func answers(code int) answer { return func(*http.Request) (int, error) { return code, nil } }

func hangs(req *http.Request) (int, error) {
	<-req.Context().Done()
	return 0, req.Context().Err()
}

func refusesConnections(*http.Request) (int, error) { return 0, errors.New("connection refused") }

// fakeShoot takes the place of the network behind the client of the namespace "a".
type fakeShoot struct {
	*testing.T
	seed   client.Client
	shoots *Shoots
	answer atomic.Pointer[answer]
	probes atomic.Int64
}

// withShoot runs the test on a fake clock.
func withShoot(t *testing.T, first answer, test func(*fakeShoot)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fakeShoot{T: t, seed: fake.NewClientBuilder().WithScheme(lookup.Scheme).WithObjects(kubeconfigSecret("gardener", "", "token: a")).Build()}
		f.shoots = NewShoots(f.seed, DefaultShootOptions)
		defer f.shoots.Disconnect("a")
		_, err := f.connect()
		f.must(err)
		f.shoots.pooled("a").breaker.next = f
		f.from(first)
		test(f)
	})
}

func (f *fakeShoot) from(now answer) { f.answer.Store(&now) }

func (f *fakeShoot) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path == probePath {
		f.probes.Add(1)
	}
	code, err := (*f.answer.Load())(req)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func (f *fakeShoot) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fakeShoot) connect() (plan.Target, error) {
	cluster := lookup.Cluster{Reader: f.seed, Shoots: f.shoots}
	return cluster.Target(f.Context(), &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: "a"}})
}

// request makes one that no cache answers.
func (f *fakeShoot) request(ctx context.Context) error {
	target, err := f.connect()
	if err == nil {
		_, err = target.Kind(ctx, schema.GroupVersionKind{Version: "v1", Kind: "Unknown"})
	}
	return err
}

func (f *fakeShoot) expectRequest(want error, wait time.Duration) {
	f.Helper()
	start := time.Now()
	if err := f.request(f.Context()); !errors.Is(err, want) || time.Since(start) != wait {
		f.Errorf("want %v after %s, got %v after %s", want, wait, err, time.Since(start))
	}
}

func (f *fakeShoot) expectDownAfter(wait time.Duration, want float64) {
	f.Helper()
	time.Sleep(wait)
	synctest.Wait()
	if got := valueOf(f.T, metrics.ShootsDown); got != want {
		f.Errorf("%v shoots are down, not %v", got, want)
	}
}

func (f *fakeShoot) expectNoMoreProbes() {
	f.Helper()
	synctest.Wait()
	before := f.probes.Load()
	if f.expectDownAfter(time.Minute, 0); f.probes.Load() != before {
		f.Errorf("there were %d more probes", f.probes.Load()-before)
	}
}

func TestOneHiccupIsNoOutageHoweverManyRequestsMeetIt(t *testing.T) {
	withShoot(t, hangs, func(f *fakeShoot) {
		for range 2 * missesUntilDown {
			f.from(hangs)
			var requests sync.WaitGroup
			for range 20 {
				requests.Go(func() { f.expectRequest(errNoAnswer, time.Second) })
			}
			requests.Wait()
			f.expectDownAfter(3*time.Second, 0)
			f.from(answers(http.StatusOK))
			f.expectRequest(nil, 0)
			time.Sleep(3 * time.Second)
		}
		f.expectNoMoreProbes()
	})
}

func TestAShootIsDownAfterFiveMissesAndBackWithoutARequest(t *testing.T) {
	for name, c := range map[string]struct {
		fault     answer
		probeTime time.Duration
	}{
		"frozen":                {hangs, probePause + time.Second},
		"gone":                  {refusesConnections, probePause},
		"only its proxy is up":  {answers(http.StatusBadGateway), probePause},
		"its etcd is not there": {answers(http.StatusInternalServerError), probePause},
	} {
		t.Run(name, func(t *testing.T) {
			withShoot(t, c.fault, func(f *fakeShoot) {
				if f.request(f.Context()) == nil {
					f.Fatal("the request got through")
				}
				f.expectDownAfter(4*c.probeTime, 0)
				f.expectDownAfter(c.probeTime, 1)
				for range 20 {
					f.expectRequest(errNoAnswer, 0)
					f.expectDownAfter(time.Minute, 1)
				}
				f.from(answers(http.StatusOK))
				f.expectDownAfter(c.probeTime, 0)
				f.expectRequest(nil, 0)
				f.expectNoMoreProbes()
			})
		})
	}
}

func TestFailedRequestsProveNothingWhileProbesAreAnswered(t *testing.T) {
	for _, code := range []int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests} {
		onlyProbes := func(req *http.Request) (int, error) {
			if req.URL.Path == probePath {
				return code, nil
			}
			return hangs(req)
		}
		withShoot(t, onlyProbes, func(f *fakeShoot) {
			for range 4 * missesUntilDown {
				f.expectRequest(errNoAnswer, time.Second)
			}
		})
	}
}

func TestCallersWithoutTimeProveNothing(t *testing.T) {
	slowly := func(req *http.Request) (int, error) {
		select {
		case <-time.After(900 * time.Millisecond):
			return http.StatusOK, nil
		case <-req.Context().Done():
			return 0, req.Context().Err()
		}
	}
	withShoot(t, slowly, func(f *fakeShoot) {
		for range 4 * missesUntilDown {
			// There are so many that the rate limiter holds most of them.
			var requests sync.WaitGroup
			ctx, cancel := context.WithTimeout(f.Context(), 800*time.Millisecond)
			for range 2 * DefaultShootOptions.Burst {
				requests.Go(func() {
					if err := f.request(ctx); err == nil || errors.Is(err, errNoAnswer) {
						f.Errorf("got %v", err)
					}
				})
			}
			requests.Wait()
			cancel()
		}
		f.expectDownAfter(0, 0)
	})
}

func TestProbesEndWithTheNeedForThem(t *testing.T) {
	for name, end := range map[string]func(*fakeShoot){
		"unused": func(*fakeShoot) { time.Sleep(keepUnused) },
		"hibernated": func(f *fakeShoot) {
			cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
			cluster.Spec.Shoot.Raw = []byte(`{"spec": {"hibernation": {"enabled": true}}}`)
			f.must(f.seed.Create(f.Context(), cluster))
			_, _ = f.connect()
		},
		"gone": func(f *fakeShoot) {
			f.must(f.seed.Delete(f.Context(), kubeconfigSecret("gardener", "", "")))
			_, _ = f.connect()
		},
		"another kubeconfig": func(f *fakeShoot) {
			f.must(f.seed.Update(f.Context(), kubeconfigSecret("gardener", "", "token: b")))
			_, _ = f.connect()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withShoot(t, hangs, func(f *fakeShoot) {
				held := f.shoots.pooled("a")
				f.expectRequest(errNoAnswer, time.Second)
				f.expectDownAfter(kubeconfigAge, 1)
				end(f)
				// A review may still hold the client that was dropped.
				if _, err := held.Kinds(f.Context(), schema.GroupVersion{Version: "v1"}); !errors.Is(err, errNoAnswer) {
					f.Errorf("got %v", err)
				}
				f.expectNoMoreProbes()
			})
		})
	}
}

func TestAProbeHasTheCredentialsAndThePathOfTheKubeconfig(t *testing.T) {
	var got atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		got.Store(req.Header.Get("Authorization") + " " + req.URL.Path)
	}))
	defer server.Close()
	shoot, err := NewShoots(nil, ShootOptions{Timeout: time.Minute}).newClient("a", &rest.Config{Host: server.URL + "/prefix", BearerToken: "a"})
	if err != nil {
		t.Fatal(err)
	}
	if err := shoot.breaker.probe(t.Context()); err != nil || got.Load() != "Bearer a /prefix"+probePath {
		t.Errorf("got %v and %v", got.Load(), err)
	}
}

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

var fleetSize = flag.Int("fleet", 30, "how many clusters the tests of releases roll through")

var shortGrace = v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: 2 * time.Second}}

// fleet is a namespace for each cluster. Without a Cluster, each is a project of its own.
func (e env) fleet() []env {
	fleet := make([]env, *fleetSize)
	for i := range fleet {
		fleet[i] = e.in(e.T)
	}
	return fleet
}

// runningFleet has version 1 of the Deployment "dns" in each.
func (e env) runningFleet() []env {
	fleet := e.fleet()
	for _, c := range fleet {
		c.expectAdmitted(c.create(c.deployment("dns", "1")))
	}
	awaitHealthy(fleet)
	return fleet
}

func awaitHealthy(fleet []env) {
	for _, c := range fleet {
		c.awaitApplied()
		c.awaitDeployment("dns", health.Healthy)
	}
}

// onVersion counts the clusters whose Deployment has that tag.
func onVersion(fleet []env, tag string) (count int) {
	for _, c := range fleet {
		c.awaitApplied()
		var deployment appsv1.Deployment
		c.must(c.Client.Get(c.Context(), c.key("dns"), &deployment))
		if strings.HasSuffix(deployment.Spec.Template.Spec.Containers[0].Image, ":"+tag) {
			count++
		}
	}
	return count
}

// rush rolls out with 20 writers that wait for nothing, and returns the clusters that were held.
func (e env) rush(fleet []env, tag string) (held []env) {
	e.Helper()
	var (
		writers errgroup.Group
		mutex   sync.Mutex
	)
	patches := make([]client.Patch, len(fleet))
	for i, c := range fleet {
		patches[i] = client.RawPatch(types.MergePatchType, []byte(pointTo(c.writeSecret(c.deployment("dns", tag)))))
	}
	writers.SetLimit(20)
	for i, c := range fleet {
		writers.Go(func() error {
			err := c.Client.Patch(c.Context(), fixture.ManagedResource(c.ns, addon), patches[i])
			if err == nil || !strings.Contains(err.Error(), "denied the request: known-bad-release") {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			held = append(held, c)
			return nil
		})
	}
	e.must(writers.Wait())
	return held
}

// releaseRow is a row of "kubectl healthgate releases".
type releaseRow struct {
	Name, Image, Verdict    string
	Proven, Pending, Broken int
}

func (e env) awaitRelease(tag string, wanted func(releaseRow) bool) (found releaseRow) {
	e.Helper()
	e.eventually(func() error {
		output, _, err := e.Kubectl(e.Context(), "", "healthgate", "releases", "-o", "json")
		var rows []releaseRow
		if err := errors.Join(err, json.Unmarshal([]byte(output), &rows)); err != nil {
			return err
		}
		i := slices.IndexFunc(rows, func(r releaseRow) bool { return strings.HasSuffix(r.Image, ":"+tag) && wanted(r) })
		if i < 0 {
			return fmt.Errorf("the releases are %+v", rows)
		}
		found = rows[i]
		return nil
	})
	return found
}

// addReplicas starts two servers behind a proxy that spreads requests, as a Service spreads connections.
func (e env) addReplicas() (replicas []*sandbox.Healthgate) {
	e.Helper()
	front := httptest.NewUnstartedServer(nil)
	e.Cleanup(front.Close)
	for range 2 {
		e.must(e.StartHealthgate(e.Context(), func(int) []string {
			return []string{"--url=https://" + front.Listener.Addr().String()}
		}))
		replicas = append(replicas, e.Healthgate)
	}

	var secrets corev1.SecretList
	e.must(e.Client.List(e.Context(), &secrets, client.InNamespace(sandbox.HealthgateNamespace)))
	data := secrets.Items[0].Data
	certificate, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	e.must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(data["ca.crt"])

	// Turns of three, since an update makes two calls.
	var turn atomic.Int32
	front.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	front.Config.Handler = &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, MaxIdleConnsPerHost: 32},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "https", Host: fmt.Sprint("127.0.0.1:", replicas[turn.Add(1)/3%2].Port)})
		},
	}
	front.StartTLS()
	e.must(e.AwaitGate(e.Context(), true))
	return replicas
}

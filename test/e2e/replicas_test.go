package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const serviceHost = "healthgate." + sandbox.HealthgateNamespace + ".svc"

// servicePort returns the values with which the chart's Service can lead to the replicas.
func (e env) servicePort() string {
	e.Helper()
	port, err := e.Balance(e.Context())
	e.must(err)
	return fmt.Sprintf("service: {port: %d}", port)
}

func (e env) installBehindService(values ...string) {
	e.Helper()
	e.must(e.Install(e.Context(), append(values, e.servicePort())...))
	e.must(e.RouteService(e.Context()))
}

func (e env) freePort() int {
	e.Helper()
	port, err := sandbox.FreePort()
	e.must(err)
	return port
}

// addReplicas starts them all at once, and returns all that are running.
func (e env) addReplicas(count int) []*sandbox.Healthgate {
	e.Helper()
	var starts sync.WaitGroup
	errs := make([]error, count)
	for i := range errs {
		port := e.freePort()
		starts.Go(func() { errs[i] = e.StartHealthgate(e.Context(), port) })
	}
	starts.Wait()
	e.must(errors.Join(errs...))
	e.must(e.AwaitGate(e.Context(), true))
	return e.Replicas()
}

func (e env) leader() (leader *sandbox.Healthgate) {
	e.Helper()
	e.eventually(func() error {
		for _, leader = range e.Replicas() {
			if e.metricOf(leader, `leader_election_master_status{name="healthgate"}`) == 1 {
				return nil
			}
		}
		return errors.New("no replica leads")
	})
	return leader
}

// trusted returns the CAs that the API server has for the validating webhooks.
func (e env) trusted() []byte {
	e.Helper()
	validating, _, err := e.configurations()
	e.must(err)
	return validating.Webhooks[0].ClientConfig.CABundle
}

func (e env) tlsConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(e.trusted())
	return &tls.Config{RootCAs: roots, ServerName: serviceHost, MinVersion: tls.VersionTLS12}
}

// served returns a replica's certificate and CA. It fails the test if the API server would not trust them.
func (e env) served(replica *sandbox.Healthgate) (leaf, ca *x509.Certificate) {
	e.Helper()
	conn, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", replica.Port), e.tlsConfig())
	e.must(err)
	defer conn.Close()
	chain := conn.ConnectionState().VerifiedChains[0]
	return chain[0], chain[len(chain)-1]
}

// rotate waits until all replicas serve a new certificate after the change, and reports whether it has a new CA.
func (e env) rotate(change func()) (newCA bool) {
	e.Helper()
	oldLeaf, oldCA := e.served(e.Healthgate)
	change()
	e.eventually(func() error {
		// Every one is looked at, since it must be trusted at every moment.
		if stale := slices.DeleteFunc(e.Replicas(), func(replica *sandbox.Healthgate) bool {
			leaf, _ := e.served(replica)
			return !leaf.Equal(oldLeaf)
		}); len(stale) > 0 {
			return fmt.Errorf("%d replicas serve the old certificate", len(stale))
		}
		return nil
	})
	_, ca := e.served(e.Healthgate)
	return !ca.Equal(oldCA)
}

// traffic is writers that roll out without a pause.
type traffic struct {
	env
	admitted atomic.Int64
	mutex    sync.Mutex
	failures []error
}

// underTraffic fails the test if any update fails while during runs. Every tenth has a typo, and must be denied.
func (e env) underTraffic(during func(*traffic)) {
	e.Helper()
	load := &traffic{env: e}
	ctx, stop := context.WithCancel(e.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for range 2 {
		c := e.in(e.T)
		c.create(c.deployment("api", "0"))
		secrets := []string{c.writeSecret(c.deployment("api", "1")), c.writeSecret(c.deployment("api", "2"))}
		typo := c.writeSecret(fixture.WithTypo(c.deployment("api", "3")))
		writers.Go(func() {
			for i := 0; pause(ctx); i++ {
				if i%10 == 9 {
					load.send(c.ns, typo, "denied the request: payload-undecodable")
				} else {
					load.send(c.ns, secrets[i%2], "")
				}
			}
		})
	}
	load.flows()
	during(load)
	load.flows()
	stop()
	writers.Wait()
	e.Logf("%d updates were admitted, and %d failed", load.admitted.Load(), len(load.failures))
	e.must(errors.Join(load.failures...))
}

func (t *traffic) send(namespace, secret, wantErr string) {
	err := t.Client.Patch(t.Context(), fixture.ManagedResource(namespace, addon), client.RawPatch(types.MergePatchType, []byte(pointTo(secret))))
	switch {
	case err == nil && wantErr == "":
		t.admitted.Add(1)
	case err == nil || wantErr == "" || !strings.Contains(err.Error(), wantErr):
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.failures = append(t.failures, errors.Join(fmt.Errorf("an update that should end in %q", wantErr), err))
	}
}

// flows waits for some more updates.
func (t *traffic) flows() {
	t.Helper()
	enough := t.admitted.Load() + 20
	t.eventually(func() error {
		if t.admitted.Load() < enough {
			return errors.New("no updates are admitted")
		}
		return nil
	})
}

// pause leaves the two cores to others too, and reports whether to go on.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(100 * time.Millisecond):
		return true
	}
}

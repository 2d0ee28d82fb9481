package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	certmanager "github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/controller/cainjector"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/healthgate/healthgate/certs"
	"github.com/healthgate/healthgate/test/sandbox"
)

// runCertManager runs the controllers that the imports have registered, and the CA injector. Their programs are in
// modules that cannot be required.
func (e env) runCertManager() {
	e.Helper()
	ctx := e.Context()
	var running sync.WaitGroup
	e.Cleanup(running.Wait)
	run := func(start func(context.Context) error) {
		running.Go(func() {
			if err := start(ctx); ctx.Err() == nil {
				e.Errorf("cert-manager has ended: %v", err)
			}
		})
	}
	factory, err := certmanager.NewContextFactory(ctx, certmanager.ContextOptions{
		Kubeconfig: e.Kubeconfig, KubernetesAPIQPS: -1,
		CertificateOptions: certmanager.CertificateOptions{CertificateRequestMinimumBackoffDuration: time.Second, CertificateRequestMaximumBackoffDuration: time.Second},
	})
	e.must(err)
	for _, build := range certmanager.Known() {
		controller, err := build(factory)
		e.must(err)
		run(func(ctx context.Context) error { return controller.Run(1, ctx) })
	}
	root, err := factory.Build()
	e.must(err)
	root.SharedInformerFactory.Start(ctx.Done())
	root.KubeSharedInformerFactory.Start(ctx.Done())

	scheme := runtime.NewScheme()
	e.must(errors.Join(clientgoscheme.AddToScheme(scheme), certmanagerv1.AddToScheme(scheme)))
	// Its field manager is named after its user agent, and it reads Secrets without a cache.
	mgr, err := manager.New(rest.AddUserAgent(rest.CopyConfig(e.Config), "cainjector"), manager.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
	})
	e.must(err)
	e.must(cainjector.RegisterAllInjectors(ctx, mgr, cainjector.SetupOptions{EnableCertificatesDataSource: true, EnabledReconcilersFor: map[string]bool{
		cainjector.MutatingWebhookConfigurationName: true, cainjector.ValidatingWebhookConfigurationName: true,
	}}))
	run(mgr.Start)
}

// renew does what "cmctl renew" does, and returns the CA of the new certificate.
func (e env) renew(certificate, secretName string) []byte {
	e.Helper()
	before, after := ownSecret(secretName), ownSecret(secretName)
	e.awaitReadable(before)
	e.system().kubectl(0, "", "wait", "certificate/"+certificate, "--for=condition=Ready")
	e.system().kubectl(0, "", "patch", "certificate/"+certificate, "--subresource=status", "--type=merge", "-p",
		`{"status":{"conditions":[{"type":"Issuing","status":"True","reason":"ManuallyTriggered","lastTransitionTime":"`+time.Now().UTC().Format(time.RFC3339)+`"}]}}`)
	e.eventually(func() error {
		if e.awaitReadable(after); bytes.Equal(after.Data["tls.crt"], before.Data["tls.crt"]) {
			return errors.New("it is not renewed")
		}
		return nil
	})
	return after.Data["ca.crt"]
}

func TestCertManagerIssuesInjectsAndRenewsUnderTraffic(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	e.runCertManager()
	e.installBehindService("{failClosed: true, certificates: {source: certManager}}")
	e.awaitReadable(ownSecret("healthgate-serving"))
	replicas := e.addReplicas(2)

	e.underTraffic(func(load *traffic) {
		if !e.rotate(func() {
			e.renew("healthgate-ca", "healthgate-ca")
			ca := e.renew("healthgate", "healthgate-serving")
			// No replica has seen it yet, so only the injector can have published it.
			e.eventually(func() error {
				if !bytes.Contains(e.trusted(), ca) {
					return errors.New("the new CA is not injected")
				}
				return nil
			})
			for _, replica := range replicas {
				load.flows()
				e.must(replica.RefreshVolumes(t.Context()))
			}
		}) {
			t.Error("the CA is the old one")
		}
	})
}

func TestItGoesOverToMountedFilesAndFollowsThemUnderTraffic(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	values := []string{e.servicePort(), "failClosed: true"}
	e.must(errors.Join(e.Install(t.Context(), values...), e.RouteService(t.Context())))
	builtIn := e.addReplicas(1)[0]

	// issue gives the Secret a certificate of a new CA.
	issue := func() certs.Credentials {
		secret := ownSecret("mine")
		e.must(client.IgnoreNotFound(e.Client.Delete(t.Context(), secret)))
		credentials, err := certs.InSecret(e.Client, client.ObjectKeyFromObject(secret), serviceHost)(t.Context())
		e.must(err)
		return credentials
	}
	stranger, clients := issue(), ownSecret("clients")
	clients.Data = map[string][]byte{"ca.crt": e.Config.CAData}
	e.must(e.Client.Create(t.Context(), clients))
	e.must(e.Install(t.Context(), append(values, "{certificates: {source: files, secretName: mine}, clientAuth: {caSecretName: clients, commonName: kube-apiserver}}")...))
	e.must(errors.Join(e.RouteService(t.Context()), e.AwaitGate(t.Context(), true)))

	e.underTraffic(func(*traffic) {
		// The leader knows nothing of their CA.
		e.addReplicas(2)
		e.must(builtIn.Stop())
		// The one that does not lead is the first to see the new files.
		leader := e.leader()
		follower := slices.DeleteFunc(e.Replicas(), func(h *sandbox.Healthgate) bool { return h == leader })[0]
		if !e.rotate(func() {
			next := issue()
			e.must(follower.RefreshVolumes(t.Context()))
			e.eventually(func() error {
				if leaf, _ := e.served(follower); !leaf.Equal(next.Certificate.Leaf) {
					return errors.New("it has not switched")
				}
				return nil
			})
			e.served(leader)
			e.must(leader.RefreshVolumes(t.Context()))
		}) {
			t.Error("the CA is the old one")
		}
	})

	admin, err := tls.X509KeyPair(e.Config.CertData, e.Config.KeyData)
	e.must(err)
	for want, identity := range map[string][]tls.Certificate{"401": nil, "bad certificate": {admin}, "tls: ": {stranger.Certificate}} {
		tlsConfig := e.tlsConfig()
		tlsConfig.Certificates, tlsConfig.MaxVersion = identity, tls.VersionTLS12 // A later version reports a refusal only with the first read.
		caller := http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig}}
		response, err := caller.Post(fmt.Sprintf("https://127.0.0.1:%d/validate/managedresources", e.Healthgate.Port), "application/json", nil)
		if err == nil {
			err = errors.Join(errors.New(response.Status), response.Body.Close())
		}
		e.expectText(err.Error(), want)
	}
}

package e2e

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

type podWebhook = admissionregistrationv1.ValidatingWebhook

const (
	backend     = "backend"
	hookRefusal = `failed calling webhook "pods.tenant.example"`
)

func TestPodsAreRefusedExactlyWhereWebhookUnavailableSaysSo(t *testing.T) {
	cluster := onOwn(t, (*sandbox.Sandbox).AddWorkers)
	nothing := &metav1.LabelSelector{MatchLabels: map[string]string{"no": "such"}}
	for _, row := range []struct {
		name string
		edit func(*podWebhook)
		// finding is empty if pods are admitted.
		finding string
	}{
		{"no backend", func(*podWebhook) {}, "has no ready backend"},
		{"no Service", func(w *podWebhook) { w.ClientConfig.Service.Name = "gone" }, "does not exist"},
		{"all resources", func(w *podWebhook) { w.Rules[0].Resources = []string{"*"} }, "has no ready backend"},
		{"failurePolicy Ignore", func(w *podWebhook) { w.FailurePolicy = new(admissionregistrationv1.Ignore) }, ""},
		{"no namespace matches", func(w *podWebhook) { w.NamespaceSelector = nothing }, ""},
		{"no pod matches", func(w *podWebhook) { w.ObjectSelector = nothing }, ""},
		{"another resource", func(w *podWebhook) { w.Rules[0].Resources = []string{"secrets", "pods/exec"} }, ""},
		{"another group", func(w *podWebhook) { w.Rules[0].APIGroups = []string{"metrics.k8s.io"} }, ""},
		{"another scope", func(w *podWebhook) { w.Rules[0].Scope = new(admissionregistrationv1.ClusterScope) }, ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			e := cluster.in(t)
			e.addNode("only")
			e.runReplicas("web", "1", 1)
			hook := e.webhookOnPods(e.backendService())
			row.edit(&hook)
			e.addWebhook(hook)

			found, err := e.everywhere().preflight().of(v1alpha1.RuleWebhookUnavailable), e.tryPod()
			if (found == "") != (row.finding == "") || !strings.Contains(found, row.finding) {
				t.Errorf("want the finding %q, got %q", row.finding, found)
			}
			if (err == nil) != (found == "") || err != nil && !strings.Contains(err.Error(), hookRefusal) {
				t.Errorf("the finding is %q, and a new pod gets the error %v", found, err)
			}
		})
	}

	t.Run("a sole backend is refused after its drain", func(t *testing.T) {
		e := cluster.in(t)
		old := e.addNode("old")
		e.runWebhookBackends(1)
		e.expectText(e.everywhere().preflight().of(v1alpha1.RuleWebhookUnavailable), "would lose its last backend", "its own among them")
		e.addNode("new")
		e.drain(0, old, "90s")
		e.eventually(func() error {
			if failure := e.kubectl(0, "", "get", "replicasets", "-o=jsonpath={..message}"); !strings.Contains(failure, hookRefusal) {
				return fmt.Errorf("the ReplicaSet says %q", failure)
			}
			return nil
		})
		e.awaitRefused(hookRefusal, e.tryPod)
	})
	t.Run("two backends with a budget outlast it", func(t *testing.T) {
		e := cluster.in(t)
		old := e.addNode("old")
		e.runWebhookBackends(2)
		e.putBudget(backend, backend, "minAvailable: 1")
		if found := e.everywhere().preflight().of(v1alpha1.RuleWebhookUnavailable); found != "" {
			t.Error(found)
		}
		e.addNode("new")
		e.drain(0, old, "90s")
		e.awaitRunning(backend, 2)
		e.must(e.tryPod())
	})
}

func (e env) tryPod() error { return e.Client.Create(e.Context(), e.barePod("new"), client.DryRunAll) }

// backendService has an address on loopback, as every Service of a sandbox, and a port on which nothing listens.
func (e env) backendService() *corev1.Service {
	e.Helper()
	e.put(service(e.ns, backend, fmt.Sprintf("{selector: {app: %s}, ports: [{port: %d}]}", backend, e.freePort())))
	var stored corev1.Service
	e.must(e.Client.Get(e.Context(), e.key(backend), &stored))
	return &stored
}

// webhookOnPods fails closed on the new pods of the test's namespace.
func (e env) webhookOnPods(to *corev1.Service) podWebhook {
	return podWebhook{
		Name: "pods.tenant.example", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
		ClientConfig:      admissionregistrationv1.WebhookClientConfig{Service: &admissionregistrationv1.ServiceReference{Namespace: e.ns, Name: to.Name, Port: &to.Spec.Ports[0].Port}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: e.ns}},
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}
}

// addWebhook returns once the API server goes by it. A second webhook of the configuration shows that, by refusing
// ConfigMaps. Without it, a pod might be admitted only because it came too early.
func (e env) addWebhook(hook podWebhook) {
	e.Helper()
	marker := e.webhookOnPods(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "gone"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 443}}}})
	marker.Name, marker.Rules[0].Resources = "marker.tenant.example", []string{"configmaps"}
	config := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: e.ns}, Webhooks: []podWebhook{marker, hook}}
	e.must(e.Client.Create(e.Context(), config))
	e.Cleanup(func() { e.must(e.Client.Delete(context.WithoutCancel(e.Context()), config)) })
	e.awaitRefused("failed calling webhook", func() error {
		return e.Client.Create(e.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "marker"}}, client.DryRunAll)
	})
}

// runWebhookBackends adds a webhook that admits all pods, for as long as one of its own is ready.
func (e env) runWebhookBackends(replicas int) {
	e.Helper()
	e.runReplicas(backend, "1", replicas)
	svc := e.backendService()
	// The controller lists no pod without an IP, and a slice may hold none on loopback.
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: e.ns, Name: backend, Labels: map[string]string{discoveryv1.LabelServiceName: backend}},
		AddressType: discoveryv1.AddressTypeFQDN,
	}
	for _, pod := range e.podsOf(backend) {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{pod.Name + ".localhost"}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: pod.Name}})
	}
	e.must(e.Client.Create(e.Context(), slice))

	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey(backend+"."+e.ns+".svc", nil, nil)
	e.must(err)
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	e.must(err)
	listener, err := net.Listen("tcp", net.JoinHostPort(svc.Spec.ClusterIP, strconv.Itoa(int(svc.Spec.Ports[0].Port))))
	e.must(err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(e.admitWhileBackendServes))
	e.must(server.Listener.Close())
	server.Listener, server.TLS = listener, &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	e.Cleanup(server.Close)

	hook := e.webhookOnPods(svc)
	hook.ClientConfig.CABundle = certPEM
	e.addWebhook(hook)
	e.must(e.tryPod())
}

// admitWhileBackendServes stands in for kube-proxy and the backend's containers.
func (e env) admitWhileBackendServes(w http.ResponseWriter, r *http.Request) {
	var pods corev1.PodList
	var review admissionv1.AdmissionReview
	if e.Client.List(r.Context(), &pods, client.InNamespace(e.ns), client.MatchingLabels{"app": backend}) != nil ||
		!slices.ContainsFunc(pods.Items, isServing) || json.NewDecoder(r.Body).Decode(&review) != nil {
		http.Error(w, "no backend", http.StatusServiceUnavailable)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // The API server reports an answer that is cut off.
}

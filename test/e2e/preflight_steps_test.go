package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
)

// comingKubernetes follows the version that test/go.mod pins.
const comingKubernetes = "1.38"

// preflightResult is the command's JSON.
type preflightResult struct {
	Findings []gate.Finding
	Skipped  []gate.Gap
}

// preflight runs the command on the test's namespace, or without one on the whole cluster. It must exit with 0.
func (e env) preflight(args ...string) (result preflightResult) {
	e.Helper()
	output := e.kubectl(0, "", append([]string{"healthgate", "preflight", "--to", comingKubernetes, "-o", "json"}, args...)...)
	// Notes on stderr come first.
	e.must(json.Unmarshal([]byte(output[max(strings.Index(output, "{\n"), 0):]), &result))
	return result
}

// of has a line for each of a rule's findings.
func (r preflightResult) of(rule v1alpha1.RuleID) (lines string) {
	for _, f := range r.Findings {
		if f.Rule == rule {
			lines += f.Message + "\n"
		}
	}
	return lines
}

// everywhere makes kubectl name no namespace.
func (e env) everywhere() env {
	e.ns = ""
	return e
}

// podTemplate has the label app=NAME, and keeps to the pool that is named after the test's namespace.
func (e env) podTemplate(name, tag string) string {
	return fmt.Sprintf("{metadata: {labels: {app: %s}}, spec: %s}", name, e.podSpec(tag))
}

func (e env) podSpec(tag string) string {
	return fmt.Sprintf("{nodeSelector: {worker.gardener.cloud/pool: %s}, containers: [{name: main, image: 'registry.example/main:%s'}]}", e.ns, tag)
}

// addNode adds one to that pool, and returns its name.
func (e env) addNode(suffix string) string {
	e.Helper()
	e.must(e.AddNodes(e.Context(), e.ns, e.ns+"-"+suffix))
	return e.ns + "-" + suffix
}

// runReplicas returns once a Deployment's pods run in that pool.
func (e env) runReplicas(name, tag string, replicas int) {
	e.Helper()
	e.put(manifest("apps/v1", "Deployment", e.ns, name,
		fmt.Sprintf("spec: {replicas: %d, selector: {matchLabels: {app: %s}}, template: %s}", replicas, name, e.podTemplate(name, tag))))
	e.awaitRunning(name, replicas)
}

func (e env) podsOf(app string) []corev1.Pod {
	e.Helper()
	var pods corev1.PodList
	e.must(e.Client.List(e.Context(), &pods, client.InNamespace(e.ns), client.MatchingLabels{"app": app}))
	return pods.Items
}

// awaitRunning takes a pod in a crash loop for running, as its phase does.
func (e env) awaitRunning(app string, count int) {
	e.Helper()
	e.eventually(func() error {
		pods := e.podsOf(app)
		if len(pods) != count || slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning || p.DeletionTimestamp != nil }) {
			return fmt.Errorf("%q has %d pods, and not %d that run", app, len(pods), count)
		}
		return nil
	})
}

// putBudget returns once the disruption controller has counted the pods of that app.
func (e env) putBudget(name, app, fields string) {
	e.Helper()
	e.put(manifest("policy/v1", "PodDisruptionBudget", e.ns, name, fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, %s}", app, fields)))
	ready := len(slices.DeleteFunc(e.podsOf(app), func(p corev1.Pod) bool { return !isServing(p) }))
	e.eventually(func() error {
		var budget policyv1.PodDisruptionBudget
		e.must(e.Client.Get(e.Context(), e.key(name), &budget))
		s := budget.Status
		if len(s.Conditions) == 0 || s.Conditions[0].Reason != policyv1.SyncFailedReason && (s.ObservedGeneration != budget.Generation || int(s.CurrentHealthy) != ready) {
			return fmt.Errorf("the budget's status is behind: %+v", s)
		}
		return nil
	})
}

func isServing(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// drain evicts all that Gardener would.
func (e env) drain(wantExitCode int, node, timeout string) string {
	e.Helper()
	return e.kubectl(wantExitCode, "", "drain", node, "--ignore-daemonsets", "--force", "--timeout="+timeout)
}

// requestLog is a proxy to an API server, as its administrator.
type requestLog struct {
	kubeconfig []byte

	mutex   sync.Mutex
	methods []string
}

func (e env) logRequests() *requestLog {
	e.Helper()
	target, err := url.Parse(e.Config.Host)
	e.must(err)
	log, proxy := &requestLog{}, httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(e.Config)
	e.must(err)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.mutex.Lock()
		log.methods = append(log.methods, r.Method)
		log.mutex.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	e.Cleanup(server.Close)
	log.kubeconfig, err = clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL, CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"proxy": {Token: "unused"}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy", AuthInfo: "proxy"}},
		CurrentContext: "proxy",
	})
	e.must(err)
	return log
}

// take returns the methods of the requests since the last call, each once.
func (l *requestLog) take() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	methods := slices.Compact(slices.Sorted(slices.Values(l.methods)))
	l.methods = nil
	return strings.Join(methods, " ")
}

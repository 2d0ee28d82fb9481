package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	gardenerkubernetes "github.com/gardener/gardener/pkg/client/kubernetes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Scheme has the kinds of Kubernetes, Gardener and healthgate.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(gardenerkubernetes.AddGardenSchemeToScheme, gardenerkubernetes.AddSeedSchemeToScheme,
		v1alpha1.AddToScheme, releasesv1alpha1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}()

func (s *Sandbox) startEtcd(ctx context.Context) error {
	s.say("etcd")
	var peerPort int
	if err := freePorts(&s.etcdPort, &peerPort); err != nil {
		return err
	}
	url, peer := "http://"+address(s.etcdPort), "http://"+address(peerPort)
	etcd, err := s.launch("etcd", "etcd", nil, "--data-dir="+s.file("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	return etcd.await(ctx, answers(http.DefaultClient, url+"/health"))
}

// auditPolicy records the writes that healthgate judges, with its audit annotations, and those that it makes.
// Nothing else in a sandbox runs under a ServiceAccount.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  verbs: [create, update, patch]
  resources: [{group: resources.gardener.cloud, resources: [managedresources]}]
- level: None
  resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}]
- level: Metadata
  verbs: [create, update, patch, delete]
  userGroups: ["system:serviceaccounts"]
`

// admissionConfig makes the API server show a client certificate to the webhooks that ask for one.
const admissionConfig = `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ValidatingAdmissionWebhook
  configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
- name: MutatingAdmissionWebhook
  configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
`

func (s *Sandbox) writeAdmissionConfig(identity *credential) error {
	kubeconfig := s.file("webhooks.kubeconfig")
	users := map[string]*clientcmdapi.AuthInfo{"*": {ClientCertificate: identity.certFile, ClientKey: identity.keyFile}}
	return errors.Join(clientcmd.WriteToFile(clientcmdapi.Config{AuthInfos: users}, kubeconfig),
		os.WriteFile(s.file("admission.yaml"), fmt.Appendf(nil, admissionConfig, kubeconfig), 0o600))
}

func (s *Sandbox) startAPIServer(ctx context.Context) (err error) {
	s.say("kube-apiserver")
	if s.ca, err = s.issue("ca", nil); err != nil {
		return err
	}
	proxyCA, err := s.issue("front-proxy-ca", nil)
	if err != nil {
		return err
	}
	serving, servingErr := s.issue("kube-apiserver", s.ca)
	proxy, proxyErr := s.issue("front-proxy", proxyCA)
	if err := errors.Join(servingErr, proxyErr, freePorts(&s.apiPort), os.WriteFile(s.file("audit.yaml"), []byte(auditPolicy), 0o600)); err != nil {
		return err
	}
	if err := s.writeAdmissionConfig(serving); err != nil {
		return err
	}
	s.apiServer, err = s.launch("kube-apiserver", "kube-apiserver", nil, "--admission-control-config-file="+s.file("admission.yaml"),
		"--etcd-servers=http://"+address(s.etcdPort), "--bind-address="+loopback, fmt.Sprint("--secure-port=", s.apiPort),
		"--etcd-prefix="+s.etcdPrefix, "--advertise-address="+loopback, "--endpoint-reconciler-type=none",
		// The API server dials the Services of webhooks and APIServices. This keeps even those calls on loopback.
		"--service-cluster-ip-range=127.64.0.0/16",
		"--tls-cert-file="+serving.certFile, "--tls-private-key-file="+serving.keyFile, "--client-ca-file="+s.ca.certFile,
		"--service-account-issuer=https://"+address(s.apiPort), "--service-account-key-file="+serving.keyFile,
		"--service-account-signing-key-file="+serving.keyFile, "--authorization-mode=RBAC", "--allow-privileged",
		"--requestheader-client-ca-file="+proxyCA.certFile, "--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file="+proxy.certFile, "--proxy-client-key-file="+proxy.keyFile,
		"--audit-policy-file="+s.file("audit.yaml"), "--audit-log-path="+s.LogFile("audit"), "--audit-log-maxsize=10000",
		// No node controller runs that would lift the taint.
		"--disable-admission-plugins=TaintNodesByCondition")
	if err != nil {
		return err
	}

	if s.Kubeconfig, err = s.kubeconfigFor("admin"); err != nil {
		return err
	}
	if s.Config, err = clientcmd.BuildConfigFromFlags("", s.Kubeconfig); err != nil {
		return err
	}
	s.Config.QPS, s.Config.WarningHandler = -1, rest.NoWarnings{}
	if err := s.awaitAPIServer(ctx); err != nil {
		return err
	}
	s.Client, err = client.NewWithWatch(s.Config, client.Options{Scheme: Scheme})
	return err
}

func (s *Sandbox) awaitAPIServer(ctx context.Context) error {
	httpClient, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	return s.apiServer.await(ctx, answers(httpClient, s.Config.Host+"/readyz"))
}

// RestartAPIServer kills it, and starts it again.
func (s *Sandbox) RestartAPIServer(ctx context.Context) (err error) {
	if s.apiServer, err = s.relaunch(s.apiServer); err != nil {
		return err
	}
	return s.awaitAPIServer(ctx)
}

// WithAPIServerFlags restarts the API server with more flags.
func WithAPIServerFlags(flags ...string) Part {
	return func(s *Sandbox, ctx context.Context) error {
		s.apiServer.cmd.Args = append(s.apiServer.cmd.Args, flags...)
		return s.RestartAPIServer(ctx)
	}
}

// controllers are those that workloads need. The rest would only take time, or miss a kubelet.
var controllers = []string{
	"clusterrole-aggregation", "cronjob", "daemonset", "deployment", "disruption", "endpointslice", "garbagecollector", "job",
	"namespace", "pvc-protection", "replicaset", "resourcequota", "serviceaccount", "statefulset",
}

// AddControllers starts what acts on objects: kube-controller-manager, the pod simulator and the resource manager.
func (s *Sandbox) AddControllers(ctx context.Context) error {
	if err := s.startControllerManager(ctx); err != nil {
		return err
	}
	return s.startResourceManager(ctx, s, "seed", "")
}

func (s *Sandbox) startControllerManager(ctx context.Context) error {
	s.say("kube-controller-manager, with simulated pods")
	kubeconfig, err := s.kubeconfigFor("kube-controller-manager")
	if err != nil {
		return err
	}
	manager, err := s.launch("kube-controller-manager", "kube-controller-manager", nil, "--kubeconfig="+kubeconfig,
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000", "--controllers="+strings.Join(controllers, ","))
	if err != nil {
		return err
	}
	if err := s.simulatePods(ctx); err != nil {
		return err
	}
	return manager.await(ctx, func(ctx context.Context) error {
		return s.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	})
}

// EnsureNamespace creates a namespace unless it exists.
func (s *Sandbox) EnsureNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{}
	namespace.Name = name
	return client.IgnoreAlreadyExists(s.Client.Create(ctx, namespace))
}

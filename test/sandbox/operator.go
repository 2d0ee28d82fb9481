package sandbox

import (
	"context"
	"errors"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/operator/controller/extension/extension/admission"
	"github.com/gardener/gardener/pkg/operator/controller/extension/extension/controllerregistration"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/events"
)

// gardenOperator is what gardener-operator does with an Extension, by that one's own code.
type gardenOperator struct {
	garden       *Sandbox
	admission    admission.Interface
	registration controllerregistration.Interface
	// kubeconfigSecret is the generic kubeconfig with which pods of the runtime cluster reach the garden.
	kubeconfigSecret string
}

// becomeVirtual makes the cluster a virtual garden, whose pods and ManagedResources are in the runtime cluster.
func (s *Sandbox) becomeVirtual(ctx context.Context, runtime *Sandbox) (*gardenOperator, error) {
	s.Runtime, s.HealthgateNamespace = runtime, "extension-"+extensionName
	clientSet, clientErr := runtime.clientSet()
	chart, chartErr := runtime.packageChart(ctx)
	kubeconfig, kubeconfigErr := s.writeGenericKubeconfig(ctx)
	if err := errors.Join(clientErr, chartErr, kubeconfigErr,
		s.startResourceManager(ctx, runtime, "resources", v1beta1constants.GardenNamespace),
		runtime.requestTokens(ctx, s, metav1.NamespaceSystem, resourcesv1alpha1.ResourceManagerClassGarden, resourcesv1alpha1.ResourceManagerClassGardenTransitional),
	); err != nil {
		return nil, err
	}
	noEvents := &events.FakeRecorder{}
	return &gardenOperator{
		garden: s, kubeconfigSecret: kubeconfig,
		admission:    admission.New(clientSet, noEvents, v1beta1constants.GardenNamespace, chart),
		registration: controllerregistration.New(runtime.Client, noEvents, v1beta1constants.GardenNamespace),
	}, nil
}

func (s *Sandbox) writeGenericKubeconfig(ctx context.Context) (name string, _ error) {
	kubeconfig, err := clientcmd.Write(s.kubeconfigWith("generic", &clientcmdapi.AuthInfo{TokenFile: gardenerutils.PathShootToken}))
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1beta1constants.GardenNamespace, Name: v1beta1constants.SecretNameGenericTokenKubeconfig},
		Data:       map[string][]byte{"kubeconfig": kubeconfig},
	}
	if err := errors.Join(err, kubernetesutils.MakeUnique(secret)); err != nil {
		return "", err
	}
	return secret.Name, s.Runtime.Client.Create(ctx, secret)
}

// operatorPatience bounds the operator's code, which would wait for its ManagedResources for ever.
const operatorPatience = 3 * time.Minute

// apply registers the extension for the seeds, and returns once both of its parts for the garden are applied.
func (o *gardenOperator) apply(ctx context.Context, ext *operatorv1alpha1.Extension) error {
	ctx, cancel := context.WithTimeout(ctx, operatorPatience)
	defer cancel()
	virtual, err := o.garden.clientSet()
	if err != nil {
		return err
	}
	if err := o.registration.Reconcile(ctx, logr.Discard(), ext); err != nil {
		return err
	}
	return o.admission.Reconcile(ctx, logr.Discard(), virtual, o.kubeconfigSecret, ext)
}

// remove waits for the seeds' gardenlets, since the ControllerRegistration stays until they have done their part.
func (o *gardenOperator) remove(ctx context.Context) error {
	// The chart's objects outlast its pods by cleanUpSeconds, and three ManagedResources go one after another.
	ctx, cancel := context.WithTimeout(ctx, 3*operatorPatience)
	defer cancel()
	ext := &operatorv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Name: extensionName}}
	if err := o.registration.Delete(ctx, logr.Discard(), ext); err != nil {
		return err
	}
	go wait.UntilWithContext(ctx, o.garden.endServersOfDeletedDeployment, 100*time.Millisecond)
	return o.admission.Delete(ctx, logr.Discard(), ext)
}

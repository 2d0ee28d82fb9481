//go:build long

package e2e

import (
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/autoscaling/pvcautoscaler"
	runtimesystem "github.com/gardener/gardener/pkg/component/garden/system/runtime"
	virtualsystem "github.com/gardener/gardener/pkg/component/garden/system/virtual"
	vpnseedserver "github.com/gardener/gardener/pkg/component/networking/vpn/seedserver"
	"github.com/gardener/gardener/pkg/component/observability/logging/fluentoperator"
	victoriaoperator "github.com/gardener/gardener/pkg/component/observability/logging/victoria/operator"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/persesoperator"
	gardenprometheus "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/garden"
	shootprometheus "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/shoot"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/prometheusoperator"
	oteloperator "github.com/gardener/gardener/pkg/component/observability/opentelemetry/operator"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/pkg/utils/secrets"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAllComponentsOfASeedAndItsShootAreNeverDenied(t *testing.T) {
	e := onOwnWithGardener(t, onOwn)
	e.deployCRDs(fluentoperator.NewCRDs, oteloperator.NewCRDs, persesoperator.NewCRDs, prometheusoperator.NewCRDs, pvcautoscaler.NewCRDs, victoriaoperator.NewCRDs)
	e.muteWebhooks()

	seed := e.asSeed()
	seed.must(seed.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: seed.ns, Name: seedIngressSecret}, StringData: map[string]string{secrets.DataKeyAuth: "admin:hash"},
	}))
	shoot := e.asControlPlane()
	shoot.generate(&secrets.VPNTLSAuthConfig{Name: vpnseedserver.SecretNameTLSAuth})
	shoot.addIngressPassword(v1beta1constants.SecretNameObservabilityIngressUsers)
	// gardenlet and the operator make the access Secret of Prometheus themselves. The blackbox exporter mounts it too.
	shoot.must(gardenerutils.NewShootAccessSecret(shootprometheus.AccessSecretName, shoot.ns).Reconcile(t.Context(), e.Client))

	seed.createAndUpdateAll("seed", commonSeedComponents, seedComponents)
	shoot.createAndUpdateAll("shoot", commonShootComponents, shootComponents, controlPlaneComponents)
	e.expectTargetsWereReached()
}

// The sandbox's seed is the runtime cluster, and its shoot the virtual garden.
func TestAllComponentsOfAGardenAreNeverDenied(t *testing.T) {
	e := onOwnWithGardener(t, onOwn).at(v1beta1constants.GardenNamespace)
	e.deployCRDs(prometheusoperator.NewCRDs)
	e.muteWebhooks()
	e.must(e.SetShootKubeconfig(t.Context(), e.ns, e.read(e.Shoot.Kubeconfig)))
	e.must(e.EnsureNamespace(t.Context(), virtualGatewayNamespace))
	// gardener-apiserver creates this one when it starts.
	e.must(e.Shoot.EnsureNamespace(t.Context(), gardencorev1beta1.GardenerShootIssuerNamespace))

	garden := e.withAuthorities(operatorv1alpha1.SecretNameCARuntime, operatorv1alpha1.SecretNameCAGardener, v1beta1constants.SecretNameCACluster,
		v1beta1constants.SecretNameCAClient, v1beta1constants.SecretNameCAVirtualGardenIstioBasicAuthServer)
	garden.addAPIServerSecrets()
	garden.addIngressPassword(v1beta1constants.SecretNameObservabilityIngress)
	garden.generate(&secrets.RSASecretConfig{Name: operatorv1alpha1.SecretNameWorkloadIdentityKey, Bits: 2048})
	garden.must(gardenerutils.NewGardenTransitionalAccessSecret(gardenprometheus.AccessSecretName, e.ns).Reconcile(t.Context(), e.Client))
	garden.provide("runtime-system", func(r release) component.Deployer { return runtimesystem.New(r.client, r.ns) })
	garden.provide("virtual-system", func(r release) component.Deployer { return virtualsystem.New(r.client, r.ns, virtualsystem.Values{}) })

	garden.createAndUpdateAll("garden", gardenComponents)
	e.expectTargetsWereReached()
}

func (e env) deployCRDs(deployers ...func(client.Client) (component.DeployWaiter, error)) {
	e.Helper()
	for _, newCRDs := range deployers {
		crds, err := newCRDs(e.Client)
		e.must(err)
		e.must(component.OpWait(crds).Deploy(e.Context()))
	}
}

func (s site) addIngressPassword(name string) {
	s.Helper()
	s.generate(&secrets.BasicAuthSecretConfig{Name: name, Format: secrets.BasicAuthFormatNormal, Username: "admin", PasswordLength: 32})
}

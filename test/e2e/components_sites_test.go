package e2e

import (
	"errors"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/component"
	seedsystem "github.com/gardener/gardener/pkg/component/seed/system"
	shootsystem "github.com/gardener/gardener/pkg/component/shoot/system"
	gardenletfeatures "github.com/gardener/gardener/pkg/gardenlet/features"
	"github.com/gardener/gardener/pkg/utils/gardener/tokenrequest"
	"github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"github.com/go-logr/logr"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const gatewayNamespace = "istio-ingress"

// onOwnWithGardener starts a seed and a shoot with what is there before gardenlet or the operator deploys a component.
// start is onOwn or onOwnAlone.
func onOwnWithGardener(t *testing.T, start func(*testing.T, ...sandbox.Part) env) env {
	t.Helper()
	gardenletfeatures.RegisterFeatureGates()
	e := start(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddSharedShoot, (*sandbox.Sandbox).AddHealthgate)
	const vpaCRD = "autoscaling.k8s.io_verticalpodautoscalers"
	e.must(errors.Join(e.AddIstioCRDs(), e.AddGardenerCRDs(vpaCRD), e.Shoot.AddGardenerCRDs(vpaCRD),
		e.EnsureNamespace(t.Context(), v1beta1constants.GardenNamespace), e.EnsureNamespace(t.Context(), gatewayNamespace)))
	// gardenlet's chart brings this one.
	e.must(e.Client.Create(t.Context(), &schedulingv1.PriorityClass{
		ObjectMeta: metav1.ObjectMeta{Name: v1beta1constants.PriorityClassNameSeedSystemCritical}, Value: 999998950,
	}))
	return e
}

// site is a namespace that gardenlet or the operator deploys components to.
type site struct {
	env
	secrets secretsmanager.Interface
}

// asSeed prepares the namespace "garden" as gardenlet does.
func (e env) asSeed() site {
	e.Helper()
	s := e.at(v1beta1constants.GardenNamespace).withAuthorities(v1beta1constants.SecretNameCASeed, v1beta1constants.SecretNameCAIstioBasicAuthServer)
	s.provide("seed-system", func(r release) component.Deployer {
		return seedsystem.New(r.client, r.ns, seedsystem.Values{ManagePriorityClasses: true})
	})
	return s
}

// asControlPlane prepares a shoot's namespace as gardenlet does.
func (e env) asControlPlane() site {
	e.Helper()
	s := e.forShoot().withAuthorities(v1beta1constants.SecretNameCACluster, v1beta1constants.SecretNameCAClient, v1beta1constants.SecretNameCAKubelet,
		v1beta1constants.SecretNameCAMetricsServer, v1beta1constants.SecretNameCAVPN)
	s.addAPIServerSecrets()
	s.provide("shoot-system", func(r release) component.Deployer { return shootsystem.New(r.client, r.ns, shootSystemValues()) })
	return s
}

func shootSystemValues() shootsystem.Values {
	shoot := fixture.Shoot("garden-demo", "a")
	shoot.Spec.Maintenance = &gardencorev1beta1.Maintenance{TimeWindow: &gardencorev1beta1.MaintenanceTimeWindow{Begin: "220000+0000", End: "230000+0000"}}
	return shootsystem.Values{
		Object: shoot, ProjectName: "demo", KubernetesVersion: kubernetesVersion, PodNetworkCIDRs: podNetworks, ServiceNetworkCIDRs: serviceNetworks,
		APIResourceList: []*metav1.APIResourceList{{GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "pods", Verbs: []string{"get", "list", "watch"}}}}},
	}
}

func (e env) withAuthorities(names ...string) site {
	e.Helper()
	manager, err := secretsmanager.New(e.Context(), logr.Discard(), clock.RealClock{}, e.Client, "e2e", secretsmanager.WithNamespaces(e.ns))
	e.must(err)
	s := site{e, manager}
	for _, name := range names {
		s.generate(&secrets.CertificateSecretConfig{Name: name, CommonName: name, CertType: secrets.CACert})
	}
	return s
}

func (s site) generate(config secrets.ConfigInterface) {
	s.Helper()
	_, err := s.secrets.Generate(s.Context(), config)
	s.must(err)
}

// addAPIServerSecrets generates those that the clients of a control plane's API server mount.
func (s site) addAPIServerSecrets() {
	s.Helper()
	s.generate(&secrets.RSASecretConfig{Name: v1beta1constants.SecretNameServiceAccountKey, Bits: 2048})
	_, err := tokenrequest.GenerateGenericTokenKubeconfig(s.Context(), s.secrets, s.ns, "kube-apiserver")
	s.must(err)
}

// provide deploys what other components rely on.
func (s site) provide(name string, deployer func(release) component.Deployer) {
	s.Helper()
	w := s.witness()
	s.deploy(w, deployer, release{name: name, number: 1})
	w.expectOnly(nil)
}

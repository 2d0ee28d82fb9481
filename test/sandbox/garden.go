package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
)

// DemoNamespace is that of the Project "demo", which AddGarden brings.
const DemoNamespace = "garden-demo"

// AddGarden starts gardener-apiserver with its usual admission plugins, and gardener-controller-manager. It returns
// once the fixture's Shoot is accepted in DemoNamespace.
func (s *Sandbox) AddGarden(ctx context.Context) error {
	if err := s.startGardenerAPIServer(ctx); err != nil {
		return err
	}
	if err := s.startGardenControllers(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.Client.Create(ctx, fixture.ControllerRegistration()), s.Client.Create(ctx, fixture.CloudProfile())); err != nil {
		return err
	}
	_, err := s.AddProject(ctx, "demo")
	return err
}

// AddProject gives the garden of AddGarden a Project with credentials. It returns the Project's namespace once the
// fixture's Shoot is accepted there. Gardener allows ten characters for the name.
func (s *Sandbox) AddProject(ctx context.Context, name string) (string, error) {
	if s.gardenControllers == nil {
		return "", errors.New("a Project needs the part AddGarden")
	}
	namespace := "garden-" + name
	project := &gardencorev1beta1.Project{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: gardencorev1beta1.ProjectSpec{Namespace: &namespace}}
	if err := s.Client.Create(ctx, project); err != nil {
		return "", err
	}
	// The controller manager makes the namespace, and the admission plugins read from caches.
	return namespace, s.gardenControllers.await(ctx, func(ctx context.Context) error {
		binding, secret := fixture.Credentials(namespace)
		for _, obj := range []client.Object{secret, binding} {
			if err := s.Client.Create(ctx, obj); client.IgnoreAlreadyExists(err) != nil {
				return err
			}
		}
		return s.Client.Create(ctx, fixture.Shoot(namespace, "probe"), client.DryRunAll)
	})
}

// registerSeed writes what a gardenlet would at its start, and returns once the Seed has its namespace.
func (s *Sandbox) registerSeed(ctx context.Context, name string) error {
	seed, dns := fixture.Seed(name)
	// No gardenlet renews this Lease. Once it ran out, Gardener would make the conditions of the seed's Shoots Unknown.
	heartbeat := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: gardencorev1beta1.GardenerSeedLeaseNamespace, Name: name},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(time.Now().AddDate(1, 0, 0)))},
	}
	if err := errors.Join(s.EnsureNamespace(ctx, heartbeat.Namespace), s.Client.Create(ctx, heartbeat), s.Client.Create(ctx, dns), s.Client.Create(ctx, seed)); err != nil {
		return err
	}
	patch := client.MergeFrom(seed.DeepCopy())
	seed.Status.ClusterIdentity = &name
	if err := s.Client.Status().Patch(ctx, seed, patch); err != nil {
		return err
	}
	return s.gardenControllers.await(ctx, func(ctx context.Context) error {
		return s.Client.Get(ctx, client.ObjectKey{Name: gardenerutils.ComputeGardenNamespace(name)}, &corev1.Namespace{})
	})
}

const gardenControllersConfig = `
apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
leaderElection: {leaderElect: false}
server:
  healthProbes: {bindAddress: %[1]s, port: %[2]d}
  metrics: {bindAddress: %[1]s, port: %[3]d}
`

func (s *Sandbox) startGardenControllers(ctx context.Context) error {
	const name = "gardener-controller-manager"
	s.say(name)
	var probePort, metricsPort int
	kubeconfig, err := s.kubeconfigFor(name)
	if err := errors.Join(err, freePorts(&probePort, &metricsPort)); err != nil {
		return err
	}
	config := s.file(name + ".yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, gardenControllersConfig, loopback, probePort, metricsPort), 0o600); err != nil {
		return err
	}
	if s.gardenControllers, err = s.launch(name, name, []string{"KUBECONFIG=" + kubeconfig}, "--config="+config); err != nil {
		return err
	}
	return s.gardenControllers.await(ctx, answers(http.DefaultClient, "http://"+address(probePort)+"/readyz"))
}

package sandbox

import (
	"context"
	"errors"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils/gardener/operator"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/healthgate/healthgate/test/fixture"
)

// InstallExtension has gardenlet's own code install or upgrade the chart, with values in YAML, on a seed that is part of
// no Landscape. It returns once the resource manager has applied it. No server runs until AddHealthgate.
//
// The garden's objects are kept in memory. To healthgate that garden is away: nothing answers at its address, and no
// token is issued.
func (s *Sandbox) InstallExtension(ctx context.Context, values ...string) error {
	ext, err := s.extension(append(s.values, values...), nil)
	if err != nil {
		return err
	}
	if s.installer == nil {
		if err := s.becomeLoneSeed(ctx); err != nil {
			return err
		}
	}
	garden := s.installer.GardenClient
	registration, wanted := operator.ControllerRegistrationForExtension(ext)
	deployment := &gardencorev1.ControllerDeployment{ObjectMeta: wanted.ObjectMeta}
	if _, err := controllerutil.CreateOrUpdate(ctx, garden, deployment, func() error {
		deployment.Helm, deployment.InjectGardenKubeconfig = wanted.Helm, wanted.InjectGardenKubeconfig
		return nil
	}); err != nil {
		return err
	}
	// gardener-controller-manager would make this one.
	installation := &gardencorev1beta1.ControllerInstallation{
		ObjectMeta: metav1.ObjectMeta{Name: s.installer.installation, GenerateName: extensionName + "-", Annotations: registration.Annotations},
		Spec: gardencorev1beta1.ControllerInstallationSpec{
			RegistrationRef: corev1.ObjectReference{Name: registration.Name},
			DeploymentRef:   &corev1.ObjectReference{Name: deployment.Name},
			SeedRef:         &corev1.ObjectReference{Name: s.SeedName},
		},
	}
	if err := errors.Join(client.IgnoreAlreadyExists(garden.Create(ctx, registration)), client.IgnoreAlreadyExists(garden.Create(ctx, installation))); err != nil {
		return err
	}
	return s.applyInstallation(ctx)
}

func (s *Sandbox) becomeLoneSeed(ctx context.Context) error {
	port, err := FreePort()
	if err != nil {
		return err
	}
	seed, _ := fixture.Seed(SeedNames[0])
	seed.Status.ClusterIdentity = &seed.Name
	Scheme.Default(seed)
	garden := fake.NewClientBuilder().WithScheme(Scheme).WithObjects(seed).WithStatusSubresource(&gardencorev1beta1.ControllerInstallation{}).Build()
	return s.becomeSeed(ctx, seed.Name, garden, &rest.Config{Host: "https://" + address(port), TLSClientConfig: rest.TLSClientConfig{CAData: s.ca.certPEM}})
}

// RemoveExtension undoes InstallExtension as gardenlet does, and returns once the namespace is gone. The servers get
// SIGTERM when their Deployment is deleted.
func (s *Sandbox) RemoveExtension(ctx context.Context) error {
	installation := &gardencorev1beta1.ControllerInstallation{ObjectMeta: metav1.ObjectMeta{Name: s.installer.installation}}
	if err := s.installer.GardenClient.Delete(ctx, installation); err != nil {
		return err
	}
	if err := s.finishRemoval(ctx); err != nil {
		return err
	}
	// The next installation gets a new name, and so a new namespace.
	s.installer.installation = ""
	return nil
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	gardenletconfig "github.com/gardener/gardener/pkg/apis/config/gardenlet/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerkubernetes "github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation/care"
	"github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation/controllerinstallation"
	gardenletfeatures "github.com/gardener/gardener/pkg/gardenlet/features"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// installer is gardenlet's own reconciler of ControllerInstallations. It runs only when it is called, so that its errors
// reach the caller.
type installer struct {
	controllerinstallation.Reconciler
	// installation is the name of healthgate's ControllerInstallation on this seed, and of its ManagedResource.
	installation string
}

// The chart gets gardenlet's feature gates as values, and they are global.
var registerFeatureGates = sync.OnceFunc(gardenletfeatures.RegisterFeatureGates)

// becomeSeed makes the cluster the Seed of that name in a garden.
func (s *Sandbox) becomeSeed(ctx context.Context, name string, garden client.Client, gardenConfig *rest.Config) error {
	registerFeatureGates()
	if err := s.addSeedSystem(ctx); err != nil {
		return err
	}
	clientSet, clientErr := s.clientSet()
	chart, chartErr := s.packageChart(ctx)
	version, versionErr := goCommand(ctx, filepath.Join(s.Root, "test"), "list", "-m", "-f", "{{.Version}}", gardenerModule)
	if err := errors.Join(clientErr, chartErr, versionErr); err != nil {
		return err
	}
	s.SeedName, s.installer = name, &installer{Reconciler: controllerinstallation.Reconciler{
		GardenClient: garden, GardenConfig: rest.CopyConfig(gardenConfig), SeedClientSet: clientSet, HelmRegistry: chart, Clock: clock.RealClock{},
		Identity: &gardencorev1beta1.Gardener{Version: version}, GardenClusterIdentity: "sandbox", GardenNamespace: v1beta1constants.GardenNamespace,
	}}
	return nil
}

func (s *Sandbox) clientSet() (gardenerkubernetes.Interface, error) {
	return gardenerkubernetes.NewWithConfig(gardenerkubernetes.WithRESTConfig(rest.CopyConfig(s.Config)),
		gardenerkubernetes.WithClientOptions(client.Options{Scheme: Scheme}), gardenerkubernetes.WithDisabledCachedClient())
}

// ExtensionResource returns the key of the ManagedResource with which gardenlet has installed the chart.
func (s *Sandbox) ExtensionResource() client.ObjectKey {
	return client.ObjectKey{Namespace: v1beta1constants.GardenNamespace, Name: s.installer.installation}
}

// findInstallation waits until the garden wants healthgate on this seed.
func (s *Sandbox) findInstallation(ctx context.Context) error {
	return s.apiServer.await(ctx, func(ctx context.Context) error {
		var list gardencorev1beta1.ControllerInstallationList
		if err := s.installer.GardenClient.List(ctx, &list); err != nil {
			return err
		}
		for _, found := range list.Items {
			if found.Spec.RegistrationRef.Name == extensionName && found.Spec.SeedRef.Name == s.SeedName {
				s.installer.installation, s.HealthgateNamespace = found.Name, gardenerutils.NamespaceNameForControllerInstallation(&found)
				return nil
			}
		}
		return fmt.Errorf("the Seed %q has no ControllerInstallation of healthgate", s.SeedName)
	})
}

func (i *installer) request() reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: i.installation}}
}

func (i *installer) run(ctx context.Context) error {
	_, err := i.Reconcile(ctx, i.request())
	return err
}

// applyInstallation returns once the resource manager has applied the chart.
func (s *Sandbox) applyInstallation(ctx context.Context) error {
	if err := s.findInstallation(ctx); err != nil {
		return err
	}
	if err := s.installer.run(ctx); err != nil {
		return err
	}
	return s.awaitApplied(ctx, s.installer.installation)
}

// reportOnInstallation keeps the conditions of the ControllerInstallation current, with gardenlet's own check.
func (s *Sandbox) reportOnInstallation(ctx context.Context) {
	const period = 5 * time.Second
	check := care.Reconciler{
		GardenClient: s.installer.GardenClient, SeedClient: s.Client, Clock: clock.RealClock{}, ManagedResourceNamespace: v1beta1constants.GardenNamespace,
		Config: gardenletconfig.ControllerInstallationCareControllerConfiguration{SyncPeriod: &metav1.Duration{Duration: period}},
	}
	request := s.installer.request()
	go wait.UntilWithContext(s.untilStop(ctx), func(ctx context.Context) {
		_, _ = check.Reconcile(ctx, request) // The garden may be away, and the next round tries again.
	}, period)
}

// finishRemoval does gardenlet's part until a ControllerInstallation that is being deleted is gone, with its namespace.
func (s *Sandbox) finishRemoval(ctx context.Context) error {
	return s.resourceManager.await(ctx, func(ctx context.Context) error {
		s.endServersOfDeletedDeployment(ctx)
		if err := s.installer.run(ctx); err != nil {
			return err
		}
		var installation gardencorev1beta1.ControllerInstallation
		if err := s.installer.GardenClient.Get(ctx, client.ObjectKey{Name: s.installer.installation}, &installation); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("the ControllerInstallation is still there: %s", installation.Status.String())
	})
}

// endServersOfDeletedDeployment does what the garbage collector and a kubelet would.
func (s *Sandbox) endServersOfDeletedDeployment(ctx context.Context) {
	if deployment, err := s.HealthgateDeployment(ctx); apierrors.IsNotFound(err) || deployment.DeletionTimestamp != nil {
		for _, replica := range s.Replicas() {
			_ = replica.Stop() // A caller who cares can call Stop again, which returns the same.
		}
	}
}

// RotateGardenCA adds a CA to those that gardenlet trusts for the garden, as the first half of a rotation does. That
// renames the generic kubeconfig's Secret. It returns once the chart has been applied again.
func (s *Sandbox) RotateGardenCA(ctx context.Context) error {
	next, err := s.issue("next-garden-ca", nil)
	if err != nil {
		return err
	}
	s.installer.GardenConfig.CAData = slices.Concat(s.installer.GardenConfig.CAData, next.certPEM)
	return s.applyInstallation(ctx)
}

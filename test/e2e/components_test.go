package e2e

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"testing"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Gardener's own deployers run unmodified, and the resource managers of seed and shoot prove that their payloads apply.
func TestGardenersComponentsAreNeverDenied(t *testing.T) {
	e := onOwnWithGardener(t, onOwn)
	e.must(e.AddGardenerCRDs("monitoring.coreos.com_prometheusrules", "monitoring.coreos.com_scrapeconfigs", "monitoring.coreos.com_servicemonitors"))
	e.asSeed().createAndUpdateAll("seed", commonSeedComponents)
	e.asControlPlane().createAndUpdateAll("shoot", commonShootComponents)
	e.expectTargetsWereReached()
}

// gardenerComponent is a deployer of Gardener's, with its values.
type gardenerComponent struct {
	deployer func(release) component.Deployer
	// constant is set if no release changes its ManagedResources, as when they hold only RBAC.
	constant bool
	// onCreation and onUpdate are all the warnings that it may get.
	onCreation, onUpdate []trueWarning
}

type components map[string]gardenerComponent

// release is what a component is deployed with.
type release struct {
	client  client.Client
	ns      string
	secrets secretsmanager.Interface
	// name is the component's, and number is 1 for its creation and 2 for its update.
	name   string
	number int
}

func (r release) repository() string { return "registry.example/" + r.name }
func (r release) tag() string        { return fmt.Sprint("v", r.number, ".0.0") }
func (r release) image() string      { return r.repository() + ":" + r.tag() }

// setting returns the first value for the creation, and the second for the update.
func setting[T any](r release, first, second T) T { return []T{first, second}[r.number-1] }

var (
	kubernetesVersion = semver.MustParse("1.35.0")
	podNetworks       = []net.IPNet{{IP: net.IPv4(192, 0, 2, 0), Mask: net.CIDRMask(24, 32)}}
	serviceNetworks   = []net.IPNet{{IP: net.IPv4(127, 64, 0, 0), Mask: net.CIDRMask(16, 32)}}
	ipv4              = []gardencorev1beta1.IPFamily{gardencorev1beta1.IPFamilyIPv4}
	gatewayLabels     = map[string]string{"app": "istio-ingressgateway"}
)

// createAndUpdateAll creates all components before it updates any, so that each update meets the others' objects.
func (s site) createAndUpdateAll(area string, tables ...components) {
	all := components{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	for i, step := range []string{"create", "update"} {
		for _, name := range slices.Sorted(maps.Keys(all)) {
			s.Run(fmt.Sprintf("%s/%s/%s", area, name, step), func(t *testing.T) {
				s, c, r := s, all[name], release{name: name, number: i + 1}
				s.T = t
				w := s.witness()
				changed := s.deploy(w, c.deployer, r)
				w.expectOnly(setting(r, c.onCreation, c.onUpdate))
				if want := setting(r, true, !c.constant); want != (len(changed) > 0) {
					t.Errorf("it changed %d ManagedResources", len(changed))
				}
				if step == "update" {
					w.expectStamps(changed...)
				}
			})
		}
	}
}

// deploy returns the ManagedResources that the component has created or changed, once they are applied.
func (s site) deploy(c client.Client, deployer func(release) component.Deployer, r release) (changed []resourcesv1alpha1.ManagedResource) {
	s.Helper()
	generations := map[string]int64{}
	for _, mr := range s.managedResources() {
		generations[mr.Name] = mr.Generation
	}
	r.client, r.ns, r.secrets = keepsKubeconfig{c}, s.ns, s.secrets
	// Like gardenlet, try again if a controller has just written the status.
	s.must(retry.RetryOnConflict(retry.DefaultRetry, func() error { return deployer(r).Deploy(s.Context()) }))
	s.eventually(func() error {
		changed = slices.DeleteFunc(s.managedResources(), func(mr resourcesv1alpha1.ManagedResource) bool { return mr.Generation == generations[mr.Name] })
		for _, mr := range changed {
			if c := applied(&mr); mr.Status.ObservedGeneration != mr.Generation || c.Status != gardencorev1beta1.ConditionTrue {
				return fmt.Errorf("%s is not applied: %s", mr.Name, c.Message)
			}
		}
		return nil
	})
	return changed
}

func (s site) managedResources() []resourcesv1alpha1.ManagedResource {
	s.Helper()
	var list resourcesv1alpha1.ManagedResourceList
	s.must(s.Client.List(s.Context(), &list, client.InNamespace(s.ns)))
	return list.Items
}

// keepsKubeconfig leaves alone the Secret through which healthgate reaches the shoot. One deployer would write it anew
// without a token, and no token requestor runs that would add one.
type keepsKubeconfig struct{ client.Client }

func (c keepsKubeconfig) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	if _, isSecret := obj.(*corev1.Secret); isSecret && obj.GetName() == v1beta1constants.SecretNameGardenerInternal {
		return nil
	}
	return c.Client.Patch(ctx, obj, patch, opts...)
}

package e2e

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// landscape is a garden and two seeds as one test uses them. The garden's namespace is a new Project's.
type landscape struct {
	*sandbox.Landscape
	garden env
	seeds  []env
}

// startLandscape starts one for this test alone. The test runs beside others.
func startLandscape(t *testing.T) landscape {
	t.Helper()
	return startLandscapeWith(t, sandbox.LandscapeValues{})
}

func startLandscapeWith(t *testing.T, values sandbox.LandscapeValues) landscape {
	t.Helper()
	t.Parallel()
	t.Cleanup(takeSlot())
	logDuration(t)
	starting.Lock()
	started, err := sandbox.StartLandscape(t.Context(), programs, t.Name(), io.Discard, values)
	starting.Unlock()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(started.Stop)
	for _, cluster := range append(slices.Clone(started.Seeds), started.Garden, started.Garden.Runtime) {
		sandboxes.Store(cluster, true)
	}

	l := landscape{Landscape: started, garden: env{T: t, Sandbox: started.Garden}}
	l.garden.ns, err = l.Garden.AddProject(t.Context(), fmt.Sprint("e2e-", namespaces.Add(1)))
	l.garden.must(err)
	for _, seed := range l.Seeds {
		l.seeds = append(l.seeds, env{Sandbox: seed}.in(t))
	}
	return l
}

// clientWith takes the results of a server's Config or GardenConfig, and so acts with that server's own token.
func (e env) clientWith(config *rest.Config, err error) client.Client {
	e.Helper()
	e.must(err)
	c, err := client.New(config, client.Options{Scheme: sandbox.Scheme})
	e.must(err)
	return c
}

// expectAccount checks whom an API server takes the client for, and that it may list the first kind but none of the others.
func (e env) expectAccount(c client.Client, namespace, name string, allowed client.ObjectList, forbidden ...client.ObjectList) {
	e.Helper()
	var review authenticationv1.SelfSubjectReview
	e.must(c.Create(e.Context(), &review))
	user := review.Status.UserInfo.Username
	if want := "system:serviceaccount:" + namespace + ":" + name; user != want {
		e.Errorf("it acts as %s, not as %s", user, want)
	}
	e.eventually(func() error { return c.List(e.Context(), allowed) })
	for _, list := range forbidden {
		if err := c.List(e.Context(), list); !apierrors.IsForbidden(err) {
			e.Errorf("%s asked for a %T, and got the error %v", user, list, err)
		}
	}
}

func TestEachHealthgateOfALandscapeRunsUnderItsOwnAccount(t *testing.T) {
	l := startLandscape(t)
	expectAccounts := func() {
		t.Helper()
		l.garden.expectAccount(l.garden.clientWith(l.Garden.Healthgate.Config()), "kube-system", "extension-admission-healthgate",
			&gardencorev1beta1.ShootList{}, &corev1.SecretList{}, &corev1.PodList{}, &gardencorev1beta1.ProjectList{})
		for _, seed := range l.seeds {
			seed.expectAccount(seed.clientWith(seed.Healthgate.Config()), "extension-"+seed.ExtensionResource().Name, "healthgate",
				&resourcesv1alpha1.ManagedResourceList{}, &corev1.SecretList{}, &corev1.ServiceAccountList{})
			seed.expectAccount(seed.clientWith(seed.Healthgate.GardenConfig()), "seed-"+seed.SeedName, "healthgate",
				&releasesv1alpha1.ReleaseList{}, &corev1.SecretList{}, &gardencorev1beta1.ShootList{})
		}
	}
	expectAccounts()
	for _, e := range append(l.seeds, l.garden) {
		e.expectNothingForbidden()
	}

	shoot := l.garden.quietShoot("a")
	inGarden := l.seeds[0].clientWith(l.Seeds[0].Healthgate.GardenConfig())
	l.StopGarden()
	if err := inGarden.List(t.Context(), &releasesv1alpha1.ReleaseList{}); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("the stopped garden answered with the error %v", err)
	}
	l.garden.must(l.Seeds[0].RestartHealthgate(t.Context()))
	for _, seed := range l.seeds {
		seed.expect(seed.create(fixture.WithTypo(seed.deployment("api", "1"))), "payload-undecodable", "")
		seed.ship(seed.deployment("api", "1"))
		seed.awaitReport("payload-undecodable denied ManagedResource/addon 1")
	}

	l.garden.must(l.StartGarden(t.Context()))
	l.garden.must(l.Garden.Client.Get(t.Context(), client.ObjectKeyFromObject(shoot), shoot))
	expectAccounts()
	l.garden.awaitReport()
	// This needs gardener-controller-manager, which must have outlived its API server.
	_, err := l.Garden.AddProject(t.Context(), "later")
	l.garden.must(err)
}

func TestGardenletInstallsOnASeedWhoseGardenIsAway(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	e.must(e.InstallExtension(t.Context(), quickRemoval))
	e.must(e.AddHealthgate(t.Context()))
	e.expect(e.create(fixture.WithTypo(e.deployment("api", "1"))), "payload-undecodable", "")
	// The pods would be refused without their priority class, or if they broke the namespace's security level.
	own := e.at(e.HealthgateNamespace)
	own.awaitDeployment("healthgate", health.Healthy)
	e.expectText(own.kubectl(1, "", "run", "plain", "--image=a"), "restricted")

	mounted := func() string { return own.kubectl(0, "", "get", "deployment/healthgate", "-o=jsonpath={..volumes}") }
	before := mounted()
	e.must(e.RotateGardenCA(t.Context()))
	if mounted() == before {
		t.Errorf("after a rotation of the garden's CA, the pods still mount %s", before)
	}

	e.must(e.RemoveExtension(t.Context()))
	e.expectText(e.kubectl(1, "", "get", "namespace", own.ns), "NotFound")
	e.expectNoWebhooks()
}

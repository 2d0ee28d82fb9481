package e2e

import (
	"context"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/gardenlet"
)

// owner returns the flag by which kubectl acts as someone who may edit the Project's Shoots, and nothing else.
func (e env) owner() string {
	e.Helper()
	name := metav1.ObjectMeta{Namespace: e.ns, Name: "owner"}
	e.must(e.Client.Create(e.Context(), &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{gardencorev1beta1.GroupName}, Resources: []string{"shoots"}, Verbs: []string{"get", "patch"}},
	}}))
	e.must(e.Client.Create(e.Context(), &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name.Name}},
	}))
	return "--as=" + name.Name
}

// stuckShoot returns a Shoot whose Kubernetes patch unhealthy-rollout has stopped in the seed, and the error that its
// owner sees. The patch restarts one controller, while another crashes.
func (e env) stuckShoot(retryDuration time.Duration) (*gardencorev1beta1.Shoot, string) {
	e.Helper()
	var workersVersion atomic.Value
	e.runGardenlet(gardenlet.Options{
		RetryDuration: retryDuration,
		ControlPlane: func(ctx context.Context, o gardenlet.Operation) error {
			return o.Deploy(ctx, addon, fixture.Deployment(o.Namespace, "cloud", o.Shoot.Spec.Kubernetes.Version), fixture.Deployment(o.Namespace, "snapshots", "1"))
		},
		Worker: func(_ context.Context, o gardenlet.Operation) error {
			workersVersion.Store(o.Shoot.Spec.Kubernetes.Version)
			return nil
		},
	})
	shoot := e.quietShoot("a")
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateSucceeded)
	seed := e.controlPlaneOf(shoot)
	seed.awaitAddon(health.Healthy)
	seed.crash("snapshots")

	e.expect(e.patch(shoot, `{"spec":{"kubernetes":{"version":"`+fixture.NextPatch+`"}}}`), "", "")
	lastError := e.awaitLastError(shoot)
	e.expectText(lastError.Description, `unhealthy-rollout: this update restarts Deployment "cloud"`)
	if version := workersVersion.Load(); version != fixture.Version {
		e.Fatalf("the flow has gone on, and the workers have Kubernetes %s", version)
	}
	return shoot, lastError.Description
}

var overrideAdvice = regexp.MustCompile(`kubectl (healthgate override shoot/\S+ -n \S+ --for \S+) --reason`)

// followAdvice runs the command that a denial names for the Shoot.
func (e env) followAdvice(denial, as string) {
	e.Helper()
	advice := overrideAdvice.FindStringSubmatch(denial)
	if advice == nil {
		e.Fatalf("this does not tell the owner how to override:\n%s", denial)
	}
	// env.kubectl would add the namespace, which the advice has to get right.
	output, exitCode, err := e.Kubectl(e.Context(), "", append(strings.Fields(advice[1]), "--reason", "the patch is urgent", as)...)
	if e.must(err); exitCode != 0 {
		e.Fatalf("the advice fails:\n%s", output)
	}
}

func (e env) expectPatchInSeed(shoot *gardencorev1beta1.Shoot) {
	e.Helper()
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateSucceeded)
	seed := e.controlPlaneOf(shoot)
	seed.awaitApplied()
	e.expectText(seed.kubectl(0, "", "get", "deployment/cloud", "-o", "wide"), "cloud:"+fixture.NextPatch)
}

func TestAnOwnerFreesAHeldFlowFromTheGarden(t *testing.T) {
	e := inProject(t, noGrace)
	owner := e.owner()
	shoot, denial := e.stuckShoot(0)
	generation := shoot.Generation

	e.followAdvice(denial, owner)
	e.expectPatchInSeed(shoot)
	if shoot.Generation != generation {
		t.Errorf("the generation went from %d to %d, so it was not a mere retry that took the override to the seed", generation, shoot.Generation)
	}
}

func TestAnOwnerFreesAFailedShootFromTheGarden(t *testing.T) {
	e := inProject(t, noGrace)
	owner := e.owner()
	shoot, denial := e.stuckShoot(time.Nanosecond)
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateFailed)

	e.followAdvice(denial, owner)
	if metav1.HasAnnotation(e.embeddedShoot(shoot).ObjectMeta, v1alpha1.AnnotationOverrideUntil) {
		t.Error("the override has reached the seed by itself, so the advice to retry is needless")
	}
	const retry = "gardener.cloud/operation=retry"
	e.expectText(denial, retry)
	e.kubectl(0, "", "annotate", "shoot/a", retry, owner)
	e.expectPatchInSeed(shoot)
}

func TestAShootIsDeletedAlthoughItsPayloadHasAProvenDefect(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	var newExtension atomic.Bool
	e.runGardenlet(gardenlet.Options{ControlPlane: func(ctx context.Context, o gardenlet.Operation) error {
		payload := fixture.Deployment(o.Namespace, "cloud", "1")
		if newExtension.Load() {
			payload = fixture.WithTypo(payload)
		}
		return o.Deploy(ctx, addon, payload)
	}})
	shoot := e.quietShoot("a")
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateSucceeded)
	e.controlPlaneOf(shoot).awaitAddon(health.Healthy)

	newExtension.Store(true)
	e.askGardener(shoot, "reconcile")
	e.expectText(e.awaitLastError(shoot).Description, "payload-undecodable")

	e.must(e.Client.Delete(t.Context(), shoot))
	e.awaitDeletionOf(shoot)
}

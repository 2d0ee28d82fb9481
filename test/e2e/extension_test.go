package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector/references"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/sandbox"
)

const quickRemoval = "cleanUpSeconds: 15"

// expectNothingInstalled looks for all that the chart puts outside healthgate's own namespace.
func (e env) expectNothingInstalled() {
	e.Helper()
	e.expectNoWebhooks()
	left := e.kubectl(0, "", "get", "-A", "-o=name", "crds,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,"+
		"validatingadmissionpolicies,validatingadmissionpolicybindings,configmaps,networkpolicies")
	for line := range strings.Lines(left) {
		if strings.Contains(line, "healthgate") {
			e.Errorf("this is left: %s", line)
		}
	}
}

func TestAnExtensionThatCrashLoopsLeavesTheSeedHealthy(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	e.must(e.AddGardenerCRDs("monitoring.coreos.com_prometheuses"))
	const crashing = "image: {tag: broken}"

	// The control: if the chart takes its ManagedResource for one that gardenlet does not count, the pods stop the seed.
	e.must(e.InstallExtension(t.Context(), crashing, "ownManagedResource: elsewhere/healthgate"))
	own := e.at(e.HealthgateNamespace)
	own.awaitDeployment("healthgate", health.Unhealthy)
	e.expectText(e.awaitSeed(gardencorev1beta1.ConditionFalse), "healthgate")

	e.must(e.InstallExtension(t.Context(), crashing))
	e.awaitSeed(gardencorev1beta1.ConditionTrue)
	own.awaitDeployment("healthgate", health.Unhealthy)
	e.expectText(own.kubectl(0, "", "get", "pods"), "CrashLoopBackOff")
	e.awaitSeed(gardencorev1beta1.ConditionTrue)
}

func TestAnExtensionCleansUpWhenItIsRemovedAndOnlyThen(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddMachineAPIs, (*sandbox.Sandbox).AddControllers)
	ctx := t.Context()
	e.must(e.InstallExtension(ctx, quickRemoval))
	e.must(e.AddHealthgate(ctx))
	e.expectSeedsPod()
	e.ship(e.deployment("api", "1"))
	e.awaitCondition(workloadsHealthy, "True")
	m := machines{e, clusterAPI{version: "v1beta2"}}
	target := m.atRest()
	m.start(e, 1)
	m.awaitState(paused, target)
	traces := func() (found []string) {
		all := e.kubectl(0, "", "get", "-o=json", "managedresources,machinehealthchecks.cluster.x-k8s.io,validatingwebhookconfigurations")
		for _, trace := range []string{workloadsHealthy, "healthgate.dev/health", "healthgate.dev/pause", "managedresources.healthgate.dev"} {
			if strings.Contains(all, `"`+trace+`"`) {
				found = append(found, trace)
			}
		}
		return found
	}

	// An upgrade stops the old pod while the ManagedResource stays.
	e.must(e.InstallExtension(ctx, quickRemoval, "failClosed: true"))
	if e.must(e.Healthgate.Stop()); len(traces()) != 4 {
		t.Errorf("an upgrade has left only %v", traces())
	}
	e.must(e.AddHealthgate(ctx))

	removed := make(chan error, 1)
	account := e.asAccount(e.HealthgateNamespace, "healthgate")
	go func() { removed <- e.RemoveExtension(ctx) }()
	// The rights for dry runs outlast the pods, and so must the policy that forbids real writes.
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "healthgate"}}
	e.eventually(func() error {
		if e.awaitReadable(role); role.DeletionTimestamp == nil {
			return errors.New("the removal has not begun")
		}
		return nil
	})
	e.expectNoWebhooks()
	e.expectText(fmt.Sprint(account.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "a"}})), "only as a dry run")

	e.must(<-removed)
	e.must(e.Healthgate.Stop())
	if left := traces(); left != nil {
		t.Errorf("the removal has left %v", left)
	}
	m.awaitState(running, target)
	e.expectNothingInstalled()
}

// expectSeedsPod checks what the chart has made of gardenlet's values, as far as running the pod does not show it.
func (e env) expectSeedsPod() {
	e.Helper()
	deployment, err := e.HealthgateDeployment(e.Context())
	e.must(err)
	pod := deployment.Spec.Template
	e.expectText(fmt.Sprint(pod.Spec.Containers[0].Args, pod.Spec.PriorityClassName), "--own-managed-resource="+e.ExtensionResource().String()+" ", "gardener-system-900")

	var secrets corev1.SecretList
	e.must(e.Client.List(e.Context(), &secrets, client.InNamespace(deployment.Namespace), client.HasLabels{references.LabelKeyGarbageCollectable}))
	name := secrets.Items[0].Name
	if key := references.AnnotationKey(references.KindSecret, name); deployment.Annotations[key] != name || pod.Annotations[key] != name {
		e.Errorf("nothing keeps the garbage collector from the Secret %q", name)
	}
	// gardenlet would ask for a token of its own kind of account with this Secret.
	e.expectText(e.at(deployment.Namespace).kubectl(1, "", "get", "secret/garden-access-extension"), "NotFound")
}

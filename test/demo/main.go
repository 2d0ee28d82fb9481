// Command demo starts the sandbox and plays a short story on it with the real kubectl. It fails if a step goes
// otherwise than told.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const (
	namespace = "shoot--demo--a"
	// gracePeriod is five minutes by default.
	gracePeriod = 2 * time.Second
)

func main() {
	sandbox.Main(func(ctx context.Context, programs sandbox.Programs) error {
		s, err := sandbox.Start(ctx, programs, "demo", os.Stdout, sandbox.Everything...)
		if err != nil {
			return err
		}
		defer s.Stop()

		p := &player{ctx: ctx, Sandbox: s, err: s.EnsureNamespace(ctx, namespace)}
		for _, act := range []func(*player){typo, heldRollout, heldUpgrade, pausedRemediation, badRelease, incident} {
			act(p)
		}
		if p.err == nil {
			fmt.Println("\nEvery step went as told.")
		}
		return p.err
	})
}

func deployment(name, tag string) string { return fixture.Deployment(namespace, name, tag) }

func typo(p *player) {
	good := []string{deployment("api", "1"), deployment("worker", "1")}
	bad := []string{fixture.WithTypo(deployment("api", "2")), deployment("worker", "1")}

	p.act("1. One blank too many")
	p.tell(`With the gate off, a ManagedResource ships the Deployments "api" and "worker".`)
	p.setPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	p.rollOut(admitted, good...)
	p.until(healthy, "healthgate", "health", "deployment/api", "deployment/worker", "-n", namespace)

	p.tell(`The next version of "api" has one line indented wrongly. Gardener takes it, and deletes the running Deployment.`)
	p.rollOut(admitted, bad...)
	p.until(answer{1, "NotFound"}, "get", "deployment/api", "-n", namespace)

	// After a rollout that the gate has not seen, any update may be a rollback, and the next act could show no hold.
	p.tell("Now the gate is on, and the story starts over with the good payload.")
	p.run(answer{0, "deleted"}, "", "delete", "mr/addon", "-n", namespace)
	p.setPolicy(v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: gracePeriod}})
	p.rollOut(admitted, good...)
	p.until(healthy, "healthgate", "health", "deployment/api", "mr/addon", "-n", namespace)

	p.tell("The same typo is denied, and the Deployment keeps running.")
	p.rollOut(answer{1, "payload-undecodable"}, bad...)
	p.run(healthy, "", "healthgate", "health", "deployment/api", "-n", namespace)
}

func heldRollout(p *player) {
	p.act("2. A rollout beside a broken workload")
	p.tell(`The pods of "worker" start to crash. For this demo the grace period is 2 seconds instead of 5 minutes.`)
	p.do(func() error { return p.SetPodsWorking(p.ctx, namespace, "worker", false) })
	p.until(answer{1, "0 of 2 replicas available"}, "healthgate", "health", "deployment/api", "deployment/worker", "-n", namespace)
	p.do(func() error { time.Sleep(gracePeriod + time.Second); return nil })
	p.until(answer{1, "Held by"}, "healthgate", "status", "mr/addon", "-n", namespace)

	p.tell(`A new version of "api" would restart the one part that still works. It is held.`)
	p.rollOut(answer{1, "unhealthy-rollout"}, deployment("api", "2"), deployment("worker", "1"))

	p.tell(`A new version of "worker" may be the repair. It is admitted, and it is.`)
	p.rollOut(admitted, deployment("api", "1"), deployment("worker", "2"))
	p.until(healthy, "healthgate", "health", "deployment/worker", "mr/addon", "-n", namespace)

	p.tell(`Now "api" may roll too.`)
	p.rollOut(admitted, deployment("api", "2"), deployment("worker", "2"))
}

func heldUpgrade(p *player) {
	shoot := fixture.QuietShoot(sandbox.DemoNamespace, "a")
	report := func(failing ...gardencorev1beta1.ConditionType) {
		p.do(func() error {
			patch := client.MergeFrom(shoot.DeepCopy())
			shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, fixture.ShootConditions(failing...)
			return p.Client.Status().Patch(p.ctx, shoot, patch)
		})
	}
	upgrade := []string{"patch", "shoot/a", "-n", shoot.Namespace, "-p", `{"spec":{"kubernetes":{"version":"` + fixture.NextMinor + `"}}}`}

	p.act("3. An upgrade that cannot be undone")
	p.tell("A Shoot's API server has been down for half an hour. No gardenlet runs here, so the demo writes that status.")
	p.do(func() error { return p.Client.Create(p.ctx, shoot) })
	report(gardencorev1beta1.ShootAPIServerAvailable)
	p.run(answer{1, "UpgradeAllowed"}, "", "healthgate", "status", "shoot/a", "-n", shoot.Namespace)

	p.tell("Its upgrade to the next minor version is denied.")
	p.run(answer{1, "unhealthy-upgrade"}, "", upgrade...)

	p.tell("The Shoot recovers, and the same request is admitted.")
	report()
	p.run(answer{0, "patched"}, "", upgrade...)
}

func pausedRemediation(p *player) {
	const machines = "machinedeployments.machine.sapcloud.io/pool-a"
	// write does what gardenlet or an extension would, without showing it.
	write := func(stdin string, args ...string) {
		p.do(func() error {
			output, exitCode, err := p.Kubectl(p.ctx, stdin, append(args, "-n", namespace)...)
			if exitCode != 0 {
				return errors.New(output)
			}
			return err
		})
	}
	apply := func(manifests ...string) {
		write(strings.Join(manifests, "---\n"), "apply", "--server-side", "-f", "-")
	}
	succeed := func(generation int64) {
		write("", "patch", "worker/a", "--subresource=status", "--type=merge", "-p", fixture.Succeeded(generation))
	}
	show := []string{"get", machines, "-n", namespace, "-o", "custom-columns=NAME:.metadata.name,PAUSED:.spec.template.spec.disableHealthTimeout"}

	p.act("4. No remediation in mid-upgrade")
	p.tell("The upgrade reaches the seed. It will reboot nodes, which must not be taken for broken ones.")
	p.setPolicy(v1alpha1.PolicySpec{Remediation: v1alpha1.Remediation{GardenerMachines: true}})
	apply(fixture.Worker(namespace, fixture.Version, "2.0.0"), fixture.Machines("MachineDeployment", namespace, "pool-a"))
	succeed(1)
	apply(fixture.Cluster(namespace, fixture.NextMinor, "2.0.0", "Processing"))
	p.until(answer{0, "true"}, show...)
	p.until(answer{0, "remediation is paused"}, "healthgate", "status", "-n", namespace)

	p.tell("The machines settle on the new version, and healthgate lets go.")
	apply(fixture.Worker(namespace, fixture.NextMinor, "2.0.0"))
	succeed(2)
	p.until(answer{0, "<none>"}, show...)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// gatedShoot is the namespace of the rollouts that target a shoot.
const gatedShoot = "shoot--bench--gated"

func timedAddon(namespace, name string) addon {
	return addon{namespace: namespace, name: name, objects: 30, workloads: 3, inShoot: namespace == gatedShoot}
}

// rolloutArm gives one of three Deployments in a payload of 30 objects a new image, in a new Secret each time. If it is
// cold, the server has seen none of the new documents before.
func rolloutArm(ctx context.Context, c, target client.Client, name, namespace string, cold bool) (arm, error) {
	a := timedAddon(namespace, name)
	mr, rollouts := a.resource(), 0
	rollout := arm{name: name, prepare: func(ctx context.Context, _ int) (func() error, error) {
		rollouts++
		secret := a.secret(fmt.Sprint("2.", rollouts), map[bool]string{true: fmt.Sprintf("# %d\n", rollouts)}[cold])
		return func() error { return c.Patch(ctx, mr, pointTo(secret)) }, c.Create(ctx, secret)
	}}
	if err := a.create(ctx, c, target, a.secret("1", "")); err != nil || namespace != "gated" && namespace != gatedShoot {
		// The reconciler leaves an ignored one alone, and so takes no time from the arms without healthgate.
		return rollout, errors.Join(err, c.Patch(ctx, mr, patch(`{"metadata":{"annotations":{"`+resourcesv1alpha1.Ignore+`":"true"}}}`)))
	}
	rollout.settle = func(ctx context.Context) error {
		if !isStamped(mr) {
			return errors.New("the rollout has no stamp that says what it brought")
		}
		applied := patch(fmt.Sprintf(`{"status":{"observedGeneration":%d}}`, mr.Generation))
		return errors.Join(c.Status().Patch(ctx, mr, applied), wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
			err := c.Get(ctx, client.ObjectKeyFromObject(mr), mr)
			return mr.Annotations[v1alpha1.AnnotationHealth] == "healthy", err
		}))
	}
	return rollout, nil
}

// dryRunArm sends a change of the addon's first Deployment to its target.
func dryRunArm(ctx context.Context, target client.Client, name string, a addon) (arm, error) {
	deployment := a.deployment(0)
	return arm{name: name, prepare: func(ctx context.Context, round int) (func() error, error) {
		changed := deployment.DeepCopy()
		changed.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("registry.example/a:", round)
		return func() error { return target.Update(ctx, changed, client.DryRunAll) }, nil
	}}, target.Get(ctx, client.ObjectKeyFromObject(deployment), deployment)
}

// connectDistantShoot returns a client that takes the same way to the shoot as healthgate.
func connectDistantShoot(ctx context.Context, s *cluster, warned *warnings) (client.Client, error) {
	kubeconfig, err := s.Shoot.DistantKubeconfig(ctx, shootRoundTrip)
	if err := errors.Join(err, s.EnsureNamespace(ctx, gatedShoot), s.Shoot.EnsureNamespace(ctx, gatedShoot)); err != nil {
		return nil, err
	}
	shoot, err := warned.clientFor(kubeconfig)
	return shoot, errors.Join(err, addCluster(ctx, s, gatedShoot, "garden-bench"), s.SetShootKubeconfig(ctx, gatedShoot, kubeconfig))
}

// awaitRolloutDenials also shows that the dry run reaches the shoot, which alone knows that the selector was another.
func awaitRolloutDenials(ctx context.Context, c client.Client) error {
	gated, inShoot := timedAddon("gated", "gated"), timedAddon(gatedShoot, "shoot")
	typo := fixture.Secret(gated.namespace, "typo", fixture.WithTypo(gated.payload("1", "")[0]))
	documents := inShoot.payload("1", "")
	documents[0] = strings.ReplaceAll(documents[0], "{app: ", "{application: ")
	immutable := fixture.Secret(inShoot.namespace, "selector", documents...)
	return errors.Join(c.Create(ctx, typo), c.Create(ctx, immutable),
		awaitDenial(ctx, "payload-undecodable", func() error { return c.Patch(ctx, gated.resource(), pointTo(typo), client.DryRunAll) }),
		awaitDenial(ctx, "immutable", func() error { return c.Patch(ctx, inShoot.resource(), pointTo(immutable), client.DryRunAll) }),
		awaitDenial(ctx, "empty.bench.example", func() error {
			return c.Patch(ctx, fixture.ManagedResource("empty", "empty"), patch(`{"metadata":{"labels":{"deny-me":""}}}`), client.DryRunAll)
		}))
}

func (b *bench) rolloutLatency(ctx context.Context) error {
	s, err := b.start(ctx, "rollout", seedRole, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddBareShoot)
	if err != nil {
		return err
	}
	defer s.Stop()
	var warned warnings
	c, clientErr := warned.client(s.Config)
	shoot, err := connectDistantShoot(ctx, s, &warned)
	if err := errors.Join(clientErr, err, addUngated(ctx, s, "bare"), s.EnsureNamespace(ctx, "gated"),
		addEmptyWebhooks(ctx, s, resourcesv1alpha1.SchemeGroupVersion.WithResource("managedresources"))); err != nil {
		return err
	}
	secret := client.ObjectKeyFromObject(timedAddon("bare", "bare").secret("1", ""))
	arms := []arm{{name: "read", prepare: func(ctx context.Context, _ int) (func() error, error) {
		return func() error { return c.Get(ctx, secret, &corev1.Secret{}) }, nil
	}}}
	add := func(a arm, armErr error) { arms, err = append(arms, a), errors.Join(err, armErr) }
	for _, name := range []string{"bare", "empty", "annotated", "gated"} {
		add(rolloutArm(ctx, c, c, name, name, false))
	}
	add(rolloutArm(ctx, c, c, "cold", "gated", true))
	add(rolloutArm(ctx, c, shoot, "shoot", gatedShoot, false))
	add(dryRunArm(ctx, c, "dry_run", timedAddon("bare", "bare")))
	add(dryRunArm(ctx, shoot, "shoot_dry_run", timedAddon(gatedShoot, "shoot")))
	if err := errors.Join(err, awaitRolloutDenials(ctx, s.Client)); err != nil {
		return err
	}

	times, err := interleave(ctx, max(b.samples/3, 1), arms...)
	if err := errors.Join(err, warned.err()); err != nil {
		return err
	}
	b.reportTimes("rollout_", times)
	inSeed := times["empty"].median() + times["read"].median()
	b.figures.add("rollout_vs_floor", times["gated"].median()/(inSeed+times["dry_run"].median()))
	b.figures.add("cold_rollout_vs_floor", times["cold"].median()/(inSeed+times["dry_run"].median()))
	b.figures.add("shoot_rollout_vs_floor", times["shoot"].median()/(inSeed+times["shoot_dry_run"].median()))
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// warnings counts them, since a request that got one was not judged in full.
type warnings struct {
	count atomic.Int64
	last  atomic.Pointer[string]
}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.count.Add(1)
	w.last.Store(&text)
}

func (w *warnings) err() error {
	if last := w.last.Load(); last != nil {
		return fmt.Errorf("%d warnings, such as: %s", w.count.Load(), *last)
	}
	return nil
}

func (w *warnings) client(s *sandbox.Sandbox) (client.Client, error) {
	config := rest.CopyConfig(s.Config)
	config.WarningHandler, config.WarningHandlerWithContext = nil, w
	return client.New(config, client.Options{Scheme: sandbox.Scheme})
}

// rolloutArm gives one of three Deployments in a payload of 30 objects a new image, in a new Secret each time. If it is
// cold, the server has seen none of the new documents before.
func rolloutArm(ctx context.Context, c client.Client, name, namespace string, cold bool) (arm, error) {
	a := addon{namespace: namespace, name: name, objects: 30, workloads: 3}
	mr, rollouts := a.resource(), 0
	rollout := arm{name: name, prepare: func(ctx context.Context, _ int) (func() error, error) {
		rollouts++
		secret := a.secret(fmt.Sprint("2.", rollouts), map[bool]string{true: fmt.Sprintf("# %d\n", rollouts)}[cold])
		return func() error { return c.Patch(ctx, mr, pointTo(secret)) }, c.Create(ctx, secret)
	}}
	if err := a.create(ctx, c, c, a.secret("1", "")); err != nil || namespace != "gated" {
		// The reconciler leaves an ignored one alone, and so takes no time from the arms without healthgate.
		return rollout, errors.Join(err, c.Patch(ctx, mr, patch(`{"metadata":{"annotations":{"`+resourcesv1alpha1.Ignore+`":"true"}}}`)))
	}
	rollout.settle = func(ctx context.Context) error {
		applied := patch(fmt.Sprintf(`{"status":{"observedGeneration":%d}}`, mr.Generation))
		return errors.Join(c.Status().Patch(ctx, mr, applied), wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
			err := c.Get(ctx, client.ObjectKeyFromObject(mr), mr)
			return mr.Annotations[v1alpha1.AnnotationHealth] == "healthy", err
		}))
	}
	return rollout, nil
}

func (b *bench) rolloutLatency(ctx context.Context) error {
	s, err := b.start(ctx, "rollout", "seed", (*sandbox.Sandbox).AddSeedAPIs)
	if err != nil {
		return err
	}
	defer s.Stop()
	var warned warnings
	c, err := warned.client(s)
	if err != nil {
		return err
	}
	err = errors.Join(addUngated(ctx, s, "bare"), s.EnsureNamespace(ctx, "gated"),
		addEmptyWebhooks(ctx, s, resourcesv1alpha1.SchemeGroupVersion.WithResource("managedresources")))
	var arms []arm
	for name, namespace := range map[string]string{"bare": "bare", "empty": "empty", "annotated": "annotated", "gated": "gated", "cold": "gated"} {
		a, armErr := rolloutArm(ctx, c, name, namespace, name == "cold")
		arms, err = append(arms, a), errors.Join(err, armErr)
	}

	gated, bare := addon{namespace: "gated", name: "gated", objects: 30, workloads: 3}, addon{namespace: "bare", name: "bare", objects: 30, workloads: 3}
	typo, deployment := fixture.Secret("gated", "typo", fixture.WithTypo(gated.payload("1", "")[0])), bare.deployment(0)
	err = errors.Join(err, c.Create(ctx, typo), c.Get(ctx, client.ObjectKeyFromObject(deployment), deployment),
		awaitDenial(ctx, "payload-undecodable", func() error { return s.Client.Patch(ctx, gated.resource(), pointTo(typo)) }),
		awaitDenial(ctx, "empty.bench.example", func() error {
			return c.Patch(ctx, fixture.ManagedResource("empty", "empty"), patch(`{"metadata":{"labels":{"deny-me":""}}}`), client.DryRunAll)
		}))
	if err != nil {
		return err
	}
	secret := client.ObjectKeyFromObject(bare.secret("1", ""))
	arms = append(arms, arm{name: "read", prepare: func(ctx context.Context, _ int) (func() error, error) {
		return func() error { return c.Get(ctx, secret, &corev1.Secret{}) }, nil
	}}, arm{name: "dry_run", prepare: func(ctx context.Context, round int) (func() error, error) {
		changed := deployment.DeepCopy()
		changed.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("registry.example/a:", round)
		return func() error { return c.Update(ctx, changed, client.DryRunAll) }, nil
	}})

	times, err := interleave(ctx, b.samples/3, arms...)
	if err := errors.Join(err, warned.err()); err != nil {
		return err
	}
	b.reportTimes("rollout_", times)
	floor := times["empty"].median() + times["read"].median() + times["dry_run"].median()
	b.figures.add("rollout_vs_floor", times["gated"].median()/floor)
	b.figures.add("cold_rollout_vs_floor", times["cold"].median()/floor)
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// verdictSpread has a garden and two linked seeds. These run the real controllers, and simulated pods.
func (b *bench) verdictSpread(ctx context.Context) error {
	garden, err := b.start(ctx, "spread-garden", gardenRole, (*sandbox.Sandbox).AddGardenAPIs)
	if err != nil {
		return err
	}
	defer garden.Stop()
	var seeds []*cluster
	defer func() {
		for _, seed := range seeds {
			seed.Stop()
		}
	}()
	for _, name := range sandbox.SeedNames {
		seed, err := b.start(ctx, "spread-"+name, seedRole, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers, sandbox.LinkedTo(garden.Sandbox, name))
		if err != nil {
			return err
		}
		seeds = append(seeds, seed)
	}
	if err := garden.awaitMetric(ctx, 2*time.Minute, `healthgate_seed_reports{state="Merged"}`, len(seeds)); err != nil {
		return err
	}
	times := make(samples, b.tries)
	for try := range times {
		if times[try], err = timeSpread(ctx, seeds[0], seeds[1], fmt.Sprint("dns-", try)); err != nil {
			return err
		}
	}
	b.figures.add("verdict_spread_median_seconds", times.median()/1000)
	b.figures.add("verdict_spread_seconds", slices.Max(times).Seconds())
	return nil
}

// component is a ManagedResource with one Deployment, in the cluster of a project of its own.
type component struct {
	seed            *cluster
	namespace, name string
}

func (c component) secret(tag string) *corev1.Secret {
	return fixture.Secret(c.namespace, c.name, fixture.Deployment(c.namespace, c.name, tag))
}

const brokenTag = "broken"

// create returns once it is healthy, and the Secret of its broken release is there too.
func (c component) create(ctx context.Context) error {
	mr, s := fixture.ManagedResource(c.namespace, c.name, c.secret("1").Name), c.seed
	if err := errors.Join(s.EnsureNamespace(ctx, c.namespace), addCluster(ctx, s, c.namespace, "garden-"+c.namespace),
		s.Client.Create(ctx, c.secret("1")), s.Client.Create(ctx, c.secret(brokenTag)), s.Client.Create(ctx, mr)); err != nil {
		return err
	}
	return await(ctx, time.Minute, func() error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(mr), mr); err != nil || mr.Annotations[v1alpha1.AnnotationHealth] != "healthy" {
			return errors.Join(fmt.Errorf("%s/%s is not healthy", c.namespace, c.name), err)
		}
		return nil
	})
}

func (c component) takeBroken(ctx context.Context, options ...client.PatchOption) error {
	return c.seed.Client.Patch(ctx, fixture.ManagedResource(c.namespace, c.name), pointTo(c.secret(brokenTag)), options...)
}

// crash rolls the broken release out, and returns as soon as a pod reports it.
func (c component) crash(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	changes, err := c.seed.Client.Watch(ctx, &corev1.PodList{}, client.InNamespace(c.namespace))
	if err != nil {
		return err
	}
	defer changes.Stop()
	if err := c.takeBroken(ctx); err != nil {
		return err
	}
	for change := range changes.ResultChan() {
		if pod, ok := change.Object.(*corev1.Pod); ok && slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.State.Waiting != nil && s.State.Waiting.Reason == "CrashLoopBackOff"
		}) {
			return nil
		}
	}
	return fmt.Errorf("no pod has crashed in %s", c.namespace)
}

// timeSpread breaks a component in three projects on one seed, and times from the third crash until the other refuses it.
func timeSpread(ctx context.Context, first, second *cluster, name string) (time.Duration, error) {
	var components []component
	for i, seed := range []*cluster{first, first, first, second} {
		components = append(components, component{seed, fmt.Sprintf("shoot--%s--%d", name, i), name})
	}
	spared := components[3]
	if err := inParallel(ctx, len(components), 0, len(components), func(ctx context.Context, i int) error { return components[i].create(ctx) }); err != nil {
		return 0, err
	}
	if err := errors.Join(components[0].crash(ctx), components[1].crash(ctx)); err != nil {
		return 0, err
	}
	if err := spared.takeBroken(ctx, client.DryRunAll); err != nil {
		return 0, fmt.Errorf("the other seed refuses the release before its third failure: %w", err)
	}
	if err := components[2].crash(ctx); err != nil {
		return 0, err
	}
	const patience = 2 * time.Minute
	for start := time.Now(); time.Since(start) < patience; time.Sleep(100 * time.Millisecond) {
		if err := spared.takeBroken(ctx, client.DryRunAll); err != nil && strings.Contains(err.Error(), "known-bad-release") {
			return time.Since(start), nil
		} else if err != nil {
			return 0, err
		}
	}
	return 0, fmt.Errorf("the other seed still admits the release after %s", patience)
}

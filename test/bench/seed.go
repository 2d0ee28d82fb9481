package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/sandbox"
)

// Each namespace of a full seed has these. Half its ManagedResources have a workload in the seed. The others go to the
// shoot, and one of them has a workload there.
const addonsPerNamespace, workloadsPerNamespace, secretsPerNamespace = 40, 20, 120

func addonAt(namespace, i int) addon {
	a := addon{namespace: fmt.Sprint("shoot--bench--", namespace), name: fmt.Sprint("addon-", i), objects: 8, inShoot: i >= workloadsPerNamespace}
	if i <= workloadsPerNamespace {
		a.workloads = 1
	}
	return a
}

// workloadAt numbers the addons with a workload in the seed, going through the namespaces in turn.
func (b *bench) workloadAt(i int) addon {
	return addonAt(i%b.namespaces, i/b.namespaces%workloadsPerNamespace)
}

func fillNamespace(ctx context.Context, s *sandbox.Sandbox, number int) error {
	name := addonAt(number, 0).namespace
	kubeconfig, readErr := os.ReadFile(s.Shoot.Kubeconfig)
	shoot, err := json.Marshal(fullShoot(fmt.Sprint("garden-", number), "a"))
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	cluster.Spec.Shoot.Raw = shoot
	cluster.Spec.CloudProfile.Raw = []byte(`{"spec":{"machineTypes":[` + strings.Repeat(`{"name":"large","cpu":"4","memory":"16Gi","usable":true},`, 1000) + `{}]}}`)
	// The gate is off while the namespace fills, which saves minutes.
	err = errors.Join(readErr, err, addUngated(ctx, s, name), s.Shoot.EnsureNamespace(ctx, name), s.Client.Create(ctx, cluster), s.SetShootKubeconfig(ctx, name, kubeconfig))
	for i := 0; i < secretsPerNamespace && err == nil; i++ {
		err = s.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: fmt.Sprint("unrelated-", i)}, Data: map[string][]byte{"a": make([]byte, 2048)}})
	}
	for i := 0; i < addonsPerNamespace && err == nil; i++ {
		a, target := addonAt(number, i), s.Client
		if a.inShoot {
			target = s.Shoot.Client
		}
		err = a.create(ctx, s.Client, target, a.secret("1", ""))
	}
	return errors.Join(err, s.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, patch(`{"metadata":{"labels":{"`+v1alpha1.LabelMode+`":null}}}`)))
}

// fill adds namespaces behind the server's back, and starts it again.
func (b *bench) fill(ctx context.Context, s *sandbox.Sandbox, from, to int) error {
	say("Filling the seed up to %d namespaces", to)
	if err := errors.Join(s.Healthgate.Stop(), inParallel(ctx, 8, from, to, func(ctx context.Context, i int) error { return fillNamespace(ctx, s, i) })); err != nil {
		return err
	}
	if err := s.AddHealthgate(ctx); err != nil {
		return err
	}
	return awaitHealthy(ctx, s, "ManagedResource", to*addonsPerNamespace+1)
}

func (b *bench) fullSeed(ctx context.Context) error {
	s, err := b.start(ctx, "seed", "seed", (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddBareShoot)
	if err != nil {
		return err
	}
	defer s.Stop()
	var warned warnings
	c, err := warned.client(s)
	if err := errors.Join(err, s.EnsureNamespace(ctx, "gated"), addUngated(ctx, s, "bare")); err != nil {
		return err
	}
	// The two sizes cannot take turns, so the bare arm tells how the machine and the API server differ between them.
	gated, gatedErr := rolloutArm(ctx, c, "gated", "gated", false)
	bare, err := rolloutArm(ctx, c, "bare", "bare", false)
	if err := errors.Join(gatedErr, err); err != nil {
		return err
	}
	rollOut := func(prefix string) (map[string]samples, error) {
		times, err := interleave(ctx, b.samples/3, gated, bare)
		b.reportTimes(prefix, times)
		return times, errors.Join(err, warned.err())
	}

	if err := b.fill(ctx, s, 0, b.namespaces/10); err != nil {
		return err
	}
	tenth, err := rollOut("tenth_seed_")
	if err != nil {
		return err
	}
	if err := b.fill(ctx, s, b.namespaces/10, b.namespaces); err != nil {
		return err
	}
	if err := b.atRest(ctx, s, "", "ManagedResource", b.namespaces*addonsPerNamespace+1, b.idle); err != nil {
		return err
	}
	full, err := rollOut("full_seed_")
	if err != nil {
		return err
	}
	b.figures.add("growth_10x", full["gated"].median()/tenth["gated"].median())
	b.figures.add("bare_growth_10x", full["bare"].median()/tenth["bare"].median())
	if err := b.freshness(ctx, s); err != nil {
		return err
	}
	return b.burst(ctx, s)
}

// freshness breaks and mends workloads, one after another, and times each until its ManagedResource says so.
func (b *bench) freshness(ctx context.Context, s *sandbox.Sandbox) error {
	var times samples
	for i := range b.samples / 2 {
		for _, available := range []bool{false, true} {
			took, err := timeToCondition(ctx, s.Client, b.workloadAt(i), available)
			if err != nil {
				return err
			}
			times = append(times, took)
		}
	}
	b.figures.add("freshness_median_seconds", times.median()/1000)
	b.figures.add("freshness_p99_seconds", times.quantile(0.99)/1000)
	return nil
}

func timeToCondition(ctx context.Context, c client.WithWatch, a addon, available bool) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	changes, err := c.Watch(ctx, &resourcesv1alpha1.ManagedResourceList{}, client.InNamespace(a.namespace), client.MatchingFields{"metadata.name": a.name})
	if err != nil {
		return 0, err
	}
	defer changes.Stop()
	<-changes.ResultChan() // The present state.
	start := time.Now()
	if err := setAvailable(ctx, c, a.deployment(0), available); err != nil {
		return 0, err
	}
	for change := range changes.ResultChan() {
		if mr, ok := change.Object.(*resourcesv1alpha1.ManagedResource); ok && (health.FindCondition(mr.Status.Conditions, v1alpha1.ConditionWorkloadsHealthy).Status == "True") == available {
			return time.Since(start), nil
		}
	}
	return 0, fmt.Errorf("the condition of %+v has not followed its workload", a)
}

// burst gives every workload of the seed a new image. A request counts as unjudged if it failed, got a warning, or
// did not show in the server's count of verdicts.
func (b *bench) burst(ctx context.Context, s *sandbox.Sandbox) error {
	const judged = `healthgate_reviews_total{allowed="true",dry_run="false",kind="ManagedResource"}`
	var (
		warned warnings
		failed atomic.Int64
		times  = make(samples, b.namespaces*workloadsPerNamespace)
	)
	say("Rolling %d ManagedResources with %d writers", len(times), b.writers)
	c, clientErr := warned.client(s)
	before, err := metric(ctx, s, judged)
	if err := errors.Join(clientErr, err); err != nil {
		return err
	}
	began := time.Now()
	err = inParallel(ctx, b.writers, 0, len(times), func(ctx context.Context, i int) error {
		a := b.workloadAt(i)
		secret := a.secret("2", "")
		if err := c.Create(ctx, secret); err != nil {
			return err
		}
		start := time.Now()
		if c.Patch(ctx, a.resource(), pointTo(secret)) != nil {
			failed.Add(1)
		}
		times[i] = time.Since(start)
		return nil
	})
	took := time.Since(began)
	after, metricErr := metric(ctx, s, judged)
	usage, usageErr := s.Healthgate.Usage()
	if err := errors.Join(err, metricErr, usageErr); err != nil {
		return err
	}
	if err := warned.err(); err != nil {
		say("%v", err)
	}
	b.figures.add("burst_fail_open", float64(warned.count.Load())+max(float64(len(times))-(after-before), float64(failed.Load())))
	b.figures.add("burst_rollouts_per_second", float64(len(times))/took.Seconds())
	b.figures.add("burst_p99_ms", times.quantile(0.99))
	b.figures.add("burst_peak_rss_mib", usage.PeakMiB)
	return nil
}

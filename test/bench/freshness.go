package main

import (
	"context"
	"fmt"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// freshness breaks and mends workloads in the seed, a few at a time, and times each until its ManagedResource says so.
func (b *bench) freshness(ctx context.Context, s *cluster) error {
	const atOnce = 4
	workloads := min(max(b.samples/2, 1), b.namespaces*seedWorkloads)
	times := make(samples, 2*workloads)
	err := inParallel(ctx, atOnce, 0, workloads, func(ctx context.Context, i int) (err error) {
		a := addonAt(i%b.namespaces, i/b.namespaces)
		if times[2*i], err = timeToCondition(ctx, s.Client, a, false); err == nil {
			times[2*i+1], err = timeToCondition(ctx, s.Client, a, true)
		}
		return err
	})
	if err != nil {
		return err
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

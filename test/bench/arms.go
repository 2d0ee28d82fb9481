package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// arm is one way of making a request.
type arm struct {
	name string
	// prepare returns the request, which alone is timed. settle may be nil.
	prepare func(ctx context.Context, round int) (func() error, error)
	settle  func(context.Context) error
}

// interleave runs all arms once per round, in a new order each time, so that whatever else happens hits all alike.
// The pause lets what one request has set off in the background end before the next is timed.
func interleave(ctx context.Context, rounds int, arms ...arm) (map[string]samples, error) {
	const pause = 5 * time.Millisecond
	times, random, warmUp := map[string]samples{}, rand.New(rand.NewPCG(1, 1)), rounds/10
	for round := range warmUp + rounds {
		random.Shuffle(len(arms), func(i, j int) { arms[i], arms[j] = arms[j], arms[i] })
		for _, a := range arms {
			request, err := a.prepare(ctx, round)
			if err == nil {
				time.Sleep(pause)
				start := time.Now()
				if err = request(); round >= warmUp {
					times[a.name] = append(times[a.name], time.Since(start))
				}
			}
			if err == nil && a.settle != nil {
				err = a.settle(ctx)
			}
			if err != nil {
				return nil, fmt.Errorf("the arm %s: %w", a.name, err)
			}
		}
	}
	return times, nil
}

func (b *bench) reportTimes(prefix string, times map[string]samples) {
	for _, name := range slices.Sorted(maps.Keys(times)) {
		b.figures.add(prefix+name+"_ms", times[name].median())
		b.figures.add(prefix+name+"_p99_ms", times[name].quantile(0.99))
	}
}

// addUngated makes namespaces that healthgate's webhooks leave out.
func addUngated(ctx context.Context, s *cluster, names ...string) (err error) {
	for _, name := range names {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.LabelMode: string(v1alpha1.ModeOff)}}}
		err = errors.Join(err, s.Client.Create(ctx, namespace))
	}
	return err
}

// patch takes a list for a JSON patch, and anything else for a merge patch.
func patch(text string) client.Patch {
	if strings.HasPrefix(text, "[") {
		return client.RawPatch(types.JSONPatchType, []byte(text))
	}
	return client.RawPatch(types.MergePatchType, []byte(text))
}

// await polls until check passes.
func await(ctx context.Context, patience time.Duration, check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(min(patience/200, 2*time.Second)) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// awaitDenial is an arm's proof that it does its job.
func awaitDenial(ctx context.Context, words string, request func() error) error {
	return await(ctx, time.Minute, func() error {
		if err := request(); err == nil || !strings.Contains(err.Error(), words) {
			return errors.Join(fmt.Errorf("the bad update is not denied with %q", words), err)
		}
		return nil
	})
}

// inParallel calls do for the numbers from one up to another.
func inParallel(ctx context.Context, workers, from, to int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := from; i < to && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

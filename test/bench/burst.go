package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/rollout"
)

// isStamped reports whether the stored object's stamp is of its last update, and says what that has brought.
func isStamped(obj client.Object) bool {
	stamp := rollout.StampOn(obj)
	return !rollout.IsBlind(stamp) && stamp.Generation == obj.GetGeneration()-1 && len(stamp.Brought) > 0
}

// burstAddon numbers the addons of the burst. They target the seed and a shoot by turns, and go through the namespaces.
func (b *bench) burstAddon(i int) addon {
	return addonAt(i/2%b.namespaces, i%2*seedWorkloads+i/2/b.namespaces)
}

// burst gives every workload in the shoots a new image, and as many in the seed.
func (b *bench) burst(ctx context.Context, s *cluster) error {
	var (
		warned              warnings
		unjudged, unstamped atomic.Int64
		times               = make(samples, 2*b.namespaces*shootWorkloads)
	)
	say("Rolling %d ManagedResources with %d writers", len(times), b.writers)
	c, clientErr := warned.client(s.Config)
	before, err := s.look(ctx)
	if err := errors.Join(clientErr, err); err != nil {
		return err
	}
	err = inParallel(ctx, b.writers, 0, len(times), func(ctx context.Context, i int) error {
		a := b.burstAddon(i)
		secret, mr := a.secret("2", ""), a.resource()
		if err := c.Create(ctx, secret); err != nil {
			return err
		}
		var own warnings
		start := time.Now()
		err := c.Patch(own.in(ctx), mr, pointTo(secret))
		times[i] = time.Since(start)
		if err != nil {
			warned.add(err.Error())
		} else if !isStamped(mr) {
			unstamped.Add(1)
		}
		if errors.Join(err, own.err()) != nil || !isStamped(mr) {
			unjudged.Add(1)
		}
		return nil
	})
	took := time.Since(before.at)
	after, lookErr := s.look(ctx)
	if err := errors.Join(err, lookErr); err != nil {
		return err
	}
	if err := warned.err(); err != nil {
		say("%v", err)
	}
	const judged = `healthgate_reviews_total{allowed="true",dry_run="false",kind="ManagedResource"}`
	uncounted := float64(len(times)) - after.rise(before, judged, "")
	unrecorded := max(float64(unstamped.Load()), after.rise(before, "healthgate_unrecorded_rollouts_total", ""))
	// The metrics do not say which rollouts they mean, so these three may be of the same ones.
	b.figures.add("burst_fail_open", max(float64(unjudged.Load()), uncounted, unrecorded))
	b.figures.add("burst_unrecorded", unrecorded)
	b.figures.add("burst_incomplete_checks", after.rise(before, "healthgate_incomplete_checks_total", ""))
	b.figures.add("burst_leader_share", (after.pages[0].sum(judged, "")-before.pages[0].sum(judged, ""))/max(after.rise(before, judged, ""), 1))
	b.figures.add("burst_rollouts_per_second", float64(len(times))/took.Seconds())
	b.figures.add("burst_p99_ms", times.quantile(0.99))
	b.figures.add("burst_peak_rss_mib", max(after.usage[0].PeakMiB, after.usage[1].PeakMiB))
	b.figures.add("burst_follower_peak_rss_mib", after.usage[1].PeakMiB)
	return nil
}

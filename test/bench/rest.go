package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/healthgate/healthgate/test/sandbox"
)

// writes counts the servers' writes in the audit log, their Lease aside.
func writes(c *cluster) (int, error) {
	log, err := os.ReadFile(c.LogFile("audit"))
	return bytes.Count(log, []byte(`"user":{"username":"system:serviceaccount:`+sandbox.HealthgateNamespace)), err
}

// restart times a start on a cluster whose objects are all healthy. It also sheds the memory that filling it has taken.
func (b *bench) restart(ctx context.Context, c *cluster, prefix, kind string, count int) error {
	if err := errors.Join(c.awaitHealthy(ctx, kind, count), c.stopReplicas()); err != nil {
		return err
	}
	start := time.Now()
	ready, err := c.startReplicas(ctx)
	if err != nil {
		return err
	}
	if err := c.awaitHealthy(ctx, kind, count); err != nil {
		return err
	}
	b.figures.add(prefix+"ready_seconds", ready.Seconds())
	b.figures.add(prefix+"synced_seconds", time.Since(start).Seconds())
	return nil
}

// look is the state of the leader and the follower at one moment.
type look struct {
	at    time.Time
	usage [2]sandbox.Usage
	pages [2]page
}

func (c *cluster) look(ctx context.Context) (l look, _ error) {
	for i, replica := range []*sandbox.Healthgate{c.leader, c.follower} {
		text, metricsErr := replica.Metrics(ctx)
		usage, err := replica.Usage()
		if err := errors.Join(metricsErr, err); err != nil {
			return l, err
		}
		l.at, l.usage[i], l.pages[i] = time.Now(), usage, page(text)
	}
	return l, nil
}

// rise is that of a counter in both replicas since an earlier look.
func (l look) rise(since look, prefix, label string) float64 {
	return (l.pages[0]+l.pages[1]).sum(prefix, label) - (since.pages[0]+since.pages[1]).sum(prefix, label)
}

// atRest watches the replicas do nothing.
func (b *bench) atRest(ctx context.Context, c *cluster, prefix string, period time.Duration) error {
	say("Resting for %s", period)
	time.Sleep(min(period/5, 30*time.Second))
	writesBefore, err := writes(c)
	if writesBefore == 0 {
		return errors.Join(errors.New("the audit log does not show the servers' writes"), err)
	}
	// Each look costs the servers a scrape, which counts as their CPU at rest.
	steps := max(int(period/(5*time.Second)), 4)
	var looks []look
	for start := time.Now(); len(looks) <= steps; {
		time.Sleep(time.Until(start.Add(period * time.Duration(len(looks)) / time.Duration(steps))))
		l, err := c.look(ctx)
		if err != nil {
			return err
		}
		looks = append(looks, l)
	}
	writesAfter, err := writes(c)
	first, last := looks[0], looks[steps]
	for i, key := range []string{prefix, prefix + "follower_"} {
		rss, sockets := 0.0, 0
		for _, l := range looks {
			rss, sockets = max(rss, l.usage[i].RSSMiB), max(sockets, l.usage[i].Sockets)
		}
		b.figures.add(key+"rss_mib", rss)
		b.figures.add(key+"peak_rss_mib", max(last.usage[i].PeakMiB, rss)) // The kernel updates its peak late.
		b.figures.add(key+"live_heap_mib", last.pages[i].sum("go_gc_heap_live_bytes", "")/(1<<20))
		b.figures.add(key+"idle_cores", (last.usage[i].CPU-first.usage[i].CPU).Seconds()/last.at.Sub(first.at).Seconds())
		b.figures.add(key+"idle_sockets", float64(sockets))
	}
	b.figures.add(prefix+"idle_writes", float64(writesAfter-writesBefore))

	const requests = "rest_client_requests_total"
	own := fmt.Sprintf("host=%q", strings.TrimPrefix(c.Config.Host, "https://"))
	b.figures.add(prefix+"idle_requests_per_second", last.rise(first, requests, own)/last.at.Sub(first.at).Seconds())
	if c.Shoot != nil {
		toShoots := func(from, to look) float64 {
			return (to.rise(from, requests, "") - to.rise(from, requests, own)) / to.at.Sub(from.at).Seconds()
		}
		var rates []float64
		for i := range steps {
			rates = append(rates, toShoots(looks[i], looks[i+1]))
		}
		b.figures.add("idle_shoot_requests_per_second", toShoots(first, last))
		b.figures.add("idle_shoot_requests_per_second_at_most", slices.Max(rates))
		b.figures.add("idle_preflight_checks", last.rise(first, `controller_runtime_reconcile_total{controller="preflight"`, ""))
	}
	return err
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/healthgate/healthgate/test/sandbox"
)

// metric sums the series that start with the prefix.
func metric(ctx context.Context, s *sandbox.Sandbox, prefix string) (float64, error) {
	page, err := s.Healthgate.Metrics(ctx)
	return sumIn(page, prefix, ""), err
}

func sumIn(page, prefix, label string) (sum float64) {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, prefix) && strings.Contains(line, label) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64) // The page is well formed.
			sum += value
		}
	}
	return sum
}

// awaitHealthy also waits until the server has reconciled that many times.
func awaitHealthy(ctx context.Context, s *sandbox.Sandbox, kind string, count int) error {
	return await(ctx, time.Minute+time.Duration(count)*time.Second/10, func() error {
		page, err := s.Healthgate.Metrics(ctx)
		healthy := sumIn(page, fmt.Sprintf(`healthgate_objects{kind=%q,state="healthy"}`, kind), "")
		reconciled := sumIn(page, fmt.Sprintf(`controller_runtime_reconcile_total{controller="%ss"`, strings.ToLower(kind)), "")
		if int(healthy) != count || int(reconciled) < count {
			return errors.Join(fmt.Errorf("of %d, %g are healthy and %g reconciled", count, healthy, reconciled), err)
		}
		return nil
	})
}

// writes counts the server's writes in the audit log, its Lease aside.
func writes(s *sandbox.Sandbox) (int, error) {
	log, err := os.ReadFile(s.LogFile("audit"))
	return bytes.Count(log, []byte(`"user":{"username":"system:serviceaccount:`+sandbox.HealthgateNamespace)), err
}

// atRest restarts the server on a cluster whose objects are all healthy, and then watches it do nothing.
func (b *bench) atRest(ctx context.Context, s *sandbox.Sandbox, prefix, kind string, count int, period time.Duration) error {
	if err := errors.Join(awaitHealthy(ctx, s, kind, count), s.Healthgate.Stop()); err != nil {
		return err
	}
	start := time.Now()
	if err := s.StartHealthgate(ctx, s.Healthgate.Port, "--shutdown-delay=0"); err != nil {
		return err
	}
	b.figures.add(prefix+"ready_seconds", time.Since(start).Seconds())
	if err := awaitHealthy(ctx, s, kind, count); err != nil {
		return err
	}
	b.figures.add(prefix+"synced_seconds", time.Since(start).Seconds())
	say("Resting for %s", period)
	time.Sleep(period / 5)

	const looks = 60
	var (
		rss, sockets, toShoots []float64
		pages                  []string
	)
	first, firstErr := s.Healthgate.Usage()
	writesBefore, err := writes(s)
	if err := errors.Join(firstErr, err); err != nil {
		return err
	}
	last, start := first, time.Now()
	for range looks + 1 {
		page, pageErr := s.Healthgate.Metrics(ctx)
		if last, err = s.Healthgate.Usage(); errors.Join(err, pageErr) != nil {
			return errors.Join(err, pageErr)
		}
		rss, sockets, pages = append(rss, last.RSSMiB), append(sockets, float64(last.Sockets)), append(pages, page)
		time.Sleep(time.Until(start.Add(period * time.Duration(len(pages)) / looks)))
	}
	writesAfter, err := writes(s)
	if writesBefore == 0 {
		return errors.Join(errors.New("the audit log does not show the server's writes"), err)
	}
	requests := func(host string, from, to int) float64 {
		const total = "rest_client_requests_total"
		label := fmt.Sprintf("host=%q", strings.TrimPrefix(host, "https://"))
		return (sumIn(pages[to], total, label) - sumIn(pages[from], total, label)) / (period.Seconds() * float64(to-from) / looks)
	}
	b.figures.add(prefix+"rss_mib", slices.Max(rss))
	b.figures.add(prefix+"peak_rss_mib", max(last.PeakMiB, slices.Max(rss))) // The kernel updates its peak late.
	b.figures.add(prefix+"live_heap_mib", sumIn(pages[looks], "go_gc_heap_live_bytes", "")/(1<<20))
	b.figures.add(prefix+"idle_cores", (last.CPU-first.CPU).Seconds()/time.Since(start).Seconds())
	b.figures.add(prefix+"idle_sockets", slices.Max(sockets))
	b.figures.add(prefix+"idle_writes", float64(writesAfter-writesBefore))
	b.figures.add(prefix+"idle_requests_per_second", requests(s.Config.Host, 0, looks))
	if s.Shoot != nil {
		for i := range looks {
			toShoots = append(toShoots, requests(s.Shoot.Config.Host, i, i+1))
		}
		b.figures.add("idle_shoot_requests_per_second", requests(s.Shoot.Config.Host, 0, looks))
		b.figures.add("idle_shoot_requests_per_second_at_most", slices.Max(toShoots))
	}
	return err
}

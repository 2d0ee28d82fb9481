package main

import (
	"context"
	"errors"
	"time"

	"github.com/healthgate/healthgate/test/sandbox"
)

// managedResources counts those of the filled namespaces, and that of the gated arm.
func (f *filler) managedResources() int { return f.filled*addonsPerNamespace + 1 }

// awaitQuiet returns once every object is healthy, and every shoot has had its first pre-flight check in full.
func (f *filler) awaitQuiet(ctx context.Context) error {
	if err := f.awaitHealthy(ctx, "ManagedResource", f.managedResources()); err != nil {
		return err
	}
	return f.awaitMetric(ctx, 3*time.Minute+time.Duration(f.filled)*2*time.Second, `healthgate_preflight_shoots{state="checked"}`, f.filled)
}

func (b *bench) fullSeed(ctx context.Context) error {
	s, err := b.start(ctx, "seed", seedRole, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddBareShoot)
	if err != nil {
		return err
	}
	defer s.Stop()
	var warned warnings
	c, clientErr := warned.client(s.Config)
	f, err := newFiller(ctx, s)
	if err := errors.Join(clientErr, err, s.EnsureNamespace(ctx, "gated"), addUngated(ctx, s, "bare")); err != nil {
		return err
	}
	// The two sizes cannot take turns, so the bare arm tells how the machine and the API server differ between them.
	gated, gatedErr := rolloutArm(ctx, c, c, "gated", "gated", false)
	bare, err := rolloutArm(ctx, c, c, "bare", "bare", false)
	if err := errors.Join(gatedErr, err); err != nil {
		return err
	}
	var tenth, full map[string]samples
	rollOut := func(prefix string, into *map[string]samples) (err error) {
		*into, err = interleave(ctx, max(b.samples/3, 1), gated, bare)
		b.reportTimes(prefix, *into)
		return errors.Join(err, warned.err())
	}

	for _, step := range []struct {
		// skippedAs is its name in -skip, if it has one.
		skippedAs string
		run       func() error
	}{
		{"growth", func() error { return f.fill(ctx, max(b.namespaces/10, 1)) }},
		{"growth", func() error { return f.awaitQuiet(ctx) }},
		{"growth", func() error { return rollOut("tenth_seed_", &tenth) }},
		{"", func() error { return f.fill(ctx, b.namespaces) }},
		{"rest", func() error { return b.restart(ctx, s, "", "ManagedResource", f.managedResources()) }},
		{"", func() error { return f.awaitQuiet(ctx) }},
		{"rest", func() error { return b.atRest(ctx, s, "", b.idle) }},
		{"growth", func() error { return rollOut("full_seed_", &full) }},
		{"growth", func() error {
			b.figures.add("growth_10x", full["gated"].median()/tenth["gated"].median())
			b.figures.add("bare_growth_10x", full["bare"].median()/tenth["bare"].median())
			return nil
		}},
		{"freshness", func() error { return b.freshness(ctx, s) }},
		{"burst", func() error { return b.burst(ctx, s) }},
	} {
		if b.skipped[step.skippedAs] {
			continue
		}
		if err := step.run(); err != nil {
			return err
		}
	}
	return nil
}

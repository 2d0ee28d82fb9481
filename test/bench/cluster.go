package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/healthgate/healthgate/test/sandbox"
)

const seedRole, gardenRole = "seed", "garden"

// shootRoundTrip is what the way to a shoot adds.
const shootRoundTrip = 10 * time.Millisecond

// cluster is a sandbox with the chart's two replicas behind one address.
type cluster struct {
	*sandbox.Sandbox
	role             string
	front            *sandbox.Forwarder
	leader, follower *sandbox.Healthgate
}

// start gives a part a sandbox of its own, with healthgate in that one role and the pre-flight checks on.
func (b *bench) start(ctx context.Context, name, role string, parts ...sandbox.Part) (_ *cluster, err error) {
	c := &cluster{role: role}
	roles := fmt.Sprintf("roles: {seed: %t, garden: %t, remediation: false}", role == seedRole, role == gardenRole)
	install := func(s *sandbox.Sandbox, ctx context.Context) error {
		c.Sandbox = s
		return c.install(ctx)
	}
	_, err = sandbox.Start(ctx, b.programs, "bench-"+name, io.Discard, slices.Concat(
		[]sandbox.Part{sandbox.WithValues(roles), sandbox.WithValues("policy: {preflight: {enabled: true}}")}, parts, []sandbox.Part{sandbox.WithValues(*values), install})...)
	return c, err
}

// byService reports whether webhooks are registered by Service, as in a real seed. The API server then speaks HTTP/1.1,
// and so spreads a burst over both replicas. gardener-apiserver would look a Service up in DNS.
func (c *cluster) byService() bool { return c.role == seedRole }

func (c *cluster) install(ctx context.Context) (err error) {
	if c.front, err = c.Forward(ctx, 0); err != nil {
		return err
	}
	if c.byService() {
		err = errors.Join(c.Install(ctx, fmt.Sprintf("service: {port: %d}", c.front.Port)), c.RouteService(ctx))
	} else {
		err = c.Install(ctx, "url: "+c.front.URL())
	}
	if err == nil {
		_, err = c.startReplicas(ctx)
	}
	return err
}

// startReplicas returns once both are called, and says how long the first took to get ready.
func (c *cluster) startReplicas(ctx context.Context) (ready time.Duration, err error) {
	start := time.Now()
	if c.leader, err = c.startReplica(ctx); err != nil {
		return 0, err
	}
	ready = time.Since(start)
	if err := c.awaitMetric(ctx, time.Minute, `leader_election_master_status{name="healthgate"}`, 1); err != nil {
		return 0, err
	}
	if c.follower, err = c.startReplica(ctx); err != nil {
		return 0, err
	}
	c.front.RouteTo(c.leader.Port, c.follower.Port)
	return ready, c.AwaitGate(ctx, true)
}

func (c *cluster) startReplica(ctx context.Context) (*sandbox.Healthgate, error) {
	port, err := sandbox.FreePort()
	if err == nil {
		err = c.StartHealthgate(ctx, port, "--shutdown-delay=0")
	}
	return c.Healthgate, err
}

// stopReplicas ends the leader last, so that the other does not take over.
func (c *cluster) stopReplicas() error { return errors.Join(c.follower.Stop(), c.leader.Stop()) }

// usage is that of the leader and of the follower.
func (c *cluster) usage() (leader, follower sandbox.Usage, _ error) {
	leader, leaderErr := c.leader.Usage()
	follower, err := c.follower.Usage()
	return leader, follower, errors.Join(leaderErr, err)
}

// page holds the metrics of one or more replicas.
type page string

func (c *cluster) metrics(ctx context.Context) (all page, _ error) {
	for _, replica := range c.Replicas() {
		text, err := replica.Metrics(ctx)
		if err != nil {
			return "", err
		}
		all += page(text)
	}
	return all, nil
}

// sum adds up the series that start with the prefix and have the label, which may be empty.
func (p page) sum(prefix, label string) (sum float64) {
	for line := range strings.Lines(string(p)) {
		if strings.HasPrefix(line, prefix) && strings.Contains(line, label) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64) // The page is well formed.
			sum += value
		}
	}
	return sum
}

func (c *cluster) awaitMetric(ctx context.Context, patience time.Duration, prefix string, want int) error {
	return await(ctx, patience, func() error {
		p, err := c.metrics(ctx)
		if got := p.sum(prefix, ""); int(got) != want {
			return errors.Join(fmt.Errorf("%s is %g, and not %d", prefix, got, want), err)
		}
		return err
	})
}

// awaitHealthy also waits until the leader has reconciled that many times.
func (c *cluster) awaitHealthy(ctx context.Context, kind string, count int) error {
	return await(ctx, time.Minute+time.Duration(count)*time.Second/10, func() error {
		p, err := c.metrics(ctx)
		healthy := p.sum(fmt.Sprintf(`healthgate_objects{kind=%q,state="healthy"}`, kind), "")
		reconciled := p.sum(fmt.Sprintf(`controller_runtime_reconcile_total{controller="%ss"`, strings.ToLower(kind)), "")
		if int(healthy) != count || int(reconciled) < count {
			return errors.Join(fmt.Errorf("of %d, %g are healthy and %g reconciled", count, healthy, reconciled), err)
		}
		return nil
	})
}

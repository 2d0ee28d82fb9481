package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Runner runs checks. A check that fails, hangs or panics costs only its own result.
type Runner struct {
	Seed client.Reader
	// Shoot builds the shoot's client. A run calls it at most once, and only if a check needs it.
	Shoot func(context.Context) (client.Reader, error)
	// Concurrency is how many checks run at a time, by default 8.
	Concurrency int
	// Timeout is how long each may take, by default 10 seconds.
	Timeout time.Duration
}

// Run returns one result for each condition type, sorted by type. The same input gives the same results.
func (r Runner) Run(ctx context.Context, subject Subject, checks []Check, now time.Time) []Result {
	ctx = context.WithValue(ctx, timeOfRun{}, now)
	timeout := cmp.Or(r.Timeout, 10*time.Second)
	shoot := sync.OnceValues(func() (client.Reader, error) {
		if r.Shoot == nil {
			return nil, errors.New("there is no client for the shoot")
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return r.Shoot(ctx)
	})

	var running sync.WaitGroup
	outcomes, slots := make([]Outcome, len(checks)), make(chan struct{}, cmp.Or(max(r.Concurrency, 0), 8))
	// The seed's checks go first, so that a slow shoot cannot keep them from their slots.
	for _, inShoot := range []bool{false, true} {
		for i, check := range checks {
			if (check.Target == TargetShoot) != inShoot {
				continue
			}
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				outcomes[i] = guarded(ctx, timeout, func(ctx context.Context) Outcome { return check.run(ctx, subject, r.Seed, shoot) })
				outcomes[i].Name = check.Name
			})
		}
	}
	running.Wait()
	return aggregate(checks, outcomes, subject.Conditions, now)
}

type timeOfRun struct{}

// nowIn returns the time that a probe's run was given, or the present if it was called on its own.
func nowIn(ctx context.Context) time.Time {
	if now, ok := ctx.Value(timeOfRun{}).(time.Time); ok {
		return now
	}
	return time.Now()
}

// guarded calls run, and returns at the timeout even if run ignores its context.
func guarded(ctx context.Context, timeout time.Duration, run func(context.Context) Outcome) Outcome {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan Outcome, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- couldNotRun(fmt.Errorf("the check panicked: %v", cause))
			}
		}()
		done <- run(ctx)
	}()
	select {
	case outcome := <-done:
		return outcome
	case <-ctx.Done():
		return couldNotRun(ctx.Err())
	}
}

func (c Check) run(ctx context.Context, subject Subject, seed client.Reader, shoot func() (client.Reader, error)) Outcome {
	if c.Precondition != nil {
		switch applies, err := c.Precondition(ctx, subject); {
		case err != nil:
			return couldNotRun(fmt.Errorf("the precondition failed: %w", err))
		case !applies:
			return Outcome{Status: is(Healthy, "NotApplicable", "its precondition is false"), Ran: true}
		}
	}
	target := seed
	if c.Target == TargetShoot {
		var err error
		if target, err = shoot(); err != nil {
			return couldNotRun(err)
		}
	}
	status, err := c.Probe(ctx, target)
	if err != nil {
		return couldNotRun(err)
	}
	if _, valid := severity[status.State]; !valid {
		return couldNotRun(fmt.Errorf("the check gave the state %q", status.State))
	}
	outcome := Outcome{Status: status, Ran: status.State != Unknown}
	if status.State == Unhealthy && c.ErrorCodes != nil {
		outcome.Codes = c.ErrorCodes(status.Message)
	}
	return outcome
}

func couldNotRun(err error) Outcome {
	switch {
	case errors.Is(err, ErrHibernated):
		return Outcome{Status: is(Suspended, "Hibernated", "%v", ErrHibernated)}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		// Use the same message whether the check or the runner notices the deadline first, so the condition does not flap.
		return Outcome{Status: is(Unknown, "TimedOut", "a check did not finish in time")}
	default:
		return Outcome{Status: is(Unknown, "CouldNotRun", "%v", err)}
	}
}

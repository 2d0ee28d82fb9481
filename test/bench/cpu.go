package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// cpuShoots take the updates in turn, since the reconciliations of a single one would merge.
const cpuShoots = 20

func cpuShoot(i int) string { return fmt.Sprint("cpu-", i%cpuShoots) }

// The processes whose CPU is read.
const (
	ofLeader = iota
	ofFollower
	ofGatekeeper
)

// spent is the CPU of each of them over some time.
type spent struct {
	cpu  [3]time.Duration
	took time.Duration
}

// over returns the milliseconds that a process has used beyond what it would have at rest.
func (s spent) over(rest spent, process int) float64 {
	return (s.cpu[process].Seconds() - rest.cpu[process].Seconds()*s.took.Seconds()/rest.took.Seconds()) * 1000
}

// add includes a pause, in which what the work has set off ends.
func (s *spent) add(processes [3]func() (sandbox.Usage, error), pause time.Duration, work func() error) error {
	var errs []error
	read := func(sign int64) {
		for i, process := range processes {
			usage, err := process()
			s.cpu[i], errs = s.cpu[i]+time.Duration(sign)*usage.CPU, append(errs, err)
		}
	}
	start := time.Now()
	read(-1)
	errs = append(errs, work())
	time.Sleep(pause)
	read(1)
	s.took += time.Since(start)
	return errors.Join(errs...)
}

// updateCPU makes real updates, in turns in front of healthgate and of Gatekeeper. All reviews go to the follower, which
// reconciles nothing, so that they can be told from the work in the background. The follower also watches every Shoot.
// What that takes shows while Gatekeeper has its turn, and counts as background.
func (b *bench) updateCPU(ctx context.Context, s *cluster, c client.Client, gatekeeper *rival) error {
	const pause = 2 * time.Second
	// The kernel counts in hundredths of a second, so fewer updates would show nothing.
	each, rounds := max(b.samples/cpuShoots, 5)*cpuShoots, 0
	update := func(namespace string) func() error {
		return func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				err = c.Patch(ctx, fixture.Shoot(namespace, cpuShoot(i)), patch(fmt.Sprintf(roll, 7+(rounds+i/cpuShoots)%2)))
			}
			return err
		}
	}
	s.front.RouteTo(s.follower.Port)
	time.Sleep(pause)
	before, err := s.look(ctx)
	var rest, ours, theirs spent
	processes := [3]func() (sandbox.Usage, error){ofLeader: s.leader.Usage, ofFollower: s.follower.Usage, ofGatekeeper: gatekeeper.Usage}
	for turn := 0; turn < b.tries && err == nil; turn++ {
		err = errors.Join(rest.add(processes, 2*pause, func() error { return nil }),
			ours.add(processes, pause, update("gated")), theirs.add(processes, pause, update("gatekeeper")))
		rounds += each / cpuShoots
	}
	after, lookErr := s.look(ctx)
	if err := errors.Join(err, lookErr); err != nil {
		return err
	}
	updates := float64(b.tries * each)
	const judged = `healthgate_reviews_total{allowed="true",dry_run="false",kind="Shoot"}`
	if got := after.pages[ofFollower].sum(judged, "") - before.pages[ofFollower].sum(judged, ""); got < updates {
		return fmt.Errorf("the follower has judged %g of %g updates", got, updates)
	}
	total := (ours.over(rest, ofLeader) + ours.over(rest, ofFollower)) / updates
	reviews := (ours.over(rest, ofFollower) - max(theirs.over(rest, ofFollower), 0)) / updates
	gatekeepers := theirs.over(rest, ofGatekeeper) / updates
	if gatekeepers <= 0 {
		return errors.New("the updates have cost Gatekeeper nothing")
	}
	b.figures.add("reviews_per_update", after.rise(before, "healthgate_review_duration_seconds_count", "")/updates)
	b.figures.add("review_cpu_ms", reviews)
	b.figures.add("background_cpu_ms", total-reviews)
	b.figures.add("gatekeeper_cpu_ms", gatekeepers)
	b.figures.add("cpu_vs_gatekeeper", reviews/gatekeepers)
	b.figures.add("total_cpu_vs_gatekeeper", total/gatekeepers)
	return nil
}

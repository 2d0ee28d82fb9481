//go:build long

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// upgradeTraffic is writers that send good and bad rollouts in turn. A webhook that fails open hides its failures, so
// every good one must come back with a new stamp, and every bad one must be denied by its rule.
type upgradeTraffic struct {
	env
	rounds atomic.Int64
	// stop returns when the writers have ended.
	stop func()
}

func (e env) startUpgradeTraffic() *upgradeTraffic {
	e.Helper()
	var writers sync.WaitGroup
	ctx, cancel := context.WithCancel(e.Context())
	load := &upgradeTraffic{env: e.in(e.T)}
	load.stop = sync.OnceFunc(func() {
		cancel()
		writers.Wait()
		e.Logf("%d good updates were stamped, and twice as many bad ones denied", load.rounds.Load())
	})
	e.Cleanup(load.stop)
	load.expectAdmitted(load.create(load.deployment("dns", "1")))

	for range 2 {
		c := e.in(e.T)
		c.ship(c.deployment("dns", "1"))
		secret := func(tag string) string { return c.writeSecret(c.deployment("dns", tag)) }
		good, broken, typo := []string{secret("2"), secret("3")}, secret("broken"), c.writeSecret(fixture.WithTypo(c.deployment("dns", "4")))
		writers.Go(func() {
			for i := 0; pause(ctx); i++ {
				if err := errors.Join(c.sendGood(good[i%2]), c.sendBad(broken, knownBad), c.sendBad(typo, "payload-undecodable")); err != nil {
					e.Errorf("under traffic: %v", err)
					return
				}
				load.rounds.Add(1)
			}
		})
	}
	return load
}

// sendGood and sendBad outlive the test's context, so that the end of a failed test adds no errors of its own.
func (e env) sendGood(secret string) error {
	mr := fixture.ManagedResource(e.ns, addon)
	if err := e.Client.Patch(context.WithoutCancel(e.Context()), mr, client.RawPatch(types.MergePatchType, []byte(pointTo(secret)))); err != nil {
		return fmt.Errorf("a good update failed: %w", err)
	}
	var stamp v1alpha1.Rollout
	encoded := mr.Annotations[v1alpha1.AnnotationRollout]
	if json.Unmarshal([]byte(encoded), &stamp) != nil || stamp.Generation != mr.Generation-1 || len(stamp.Brought) != 1 {
		return fmt.Errorf("the update to generation %d passed unjudged, with the stamp %q", mr.Generation, encoded)
	}
	return nil
}

func (e env) sendBad(secret, rule string, opts ...client.PatchOption) error {
	err := e.Client.Patch(context.WithoutCancel(e.Context()), fixture.ManagedResource(e.ns, addon), client.RawPatch(types.MergePatchType, []byte(pointTo(secret))), opts...)
	if err == nil || !strings.Contains(err.Error(), "denied the request: "+rule) {
		return errors.Join(fmt.Errorf("a bad update was not denied by %s", rule), err)
	}
	return nil
}

// awaitAnswersFrom waits until each group of replicas has admitted and denied some more of the writers' updates.
func (t *upgradeTraffic) awaitAnswersFrom(groups ...[]*sandbox.Healthgate) {
	t.Helper()
	const enough = 5
	verdicts := func() (counts []int) {
		for _, group := range groups {
			for _, allowed := range []bool{true, false} {
				count := 0
				for _, replica := range group {
					count += t.metricOf(replica, fmt.Sprintf(`healthgate_reviews_total{allowed="%t",dry_run="false",kind="ManagedResource"}`, allowed))
				}
				counts = append(counts, count)
			}
		}
		return counts
	}
	before, burst := verdicts(), 1
	t.eventually(func() error {
		if t.Failed() {
			t.FailNow()
		}
		for i, count := range verdicts() {
			if count < before[i]+enough {
				if len(groups) > 1 {
					burst = min(burst+1, 12)
					t.openConnections(burst)
				}
				return fmt.Errorf("the admissions and denials of each group went only from %v to %v", before, verdicts())
			}
		}
		return nil
	})
}

// openConnections sends dry runs all at once. The API server keeps its connections to a webhook, and dials a replica
// that has just started only when those are all busy.
func (t *upgradeTraffic) openConnections(count int) {
	t.Helper()
	typo := t.writeSecret(fixture.WithTypo(t.deployment("dns", "4")))
	var requests sync.WaitGroup
	errs := make([]error, count)
	for i := range errs {
		requests.Go(func() { errs[i] = t.sendBad(typo, "payload-undecodable", client.DryRunAll) })
	}
	requests.Wait()
	t.must(errors.Join(errs...))
}

package releases_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/releases"
)

const grace = 5 * time.Minute

var (
	healthy     = releases.Observation{State: health.Healthy}
	progressing = releases.Observation{State: health.Progressing}
	unhealthy   = releases.Observation{State: health.Unhealthy}
	crashing    = releases.Observation{State: health.Unhealthy, Crashing: true}
	left        = releases.Observation{Left: true}
)

// idOf returns an image of one workload, or for a name such as "=x" a change of its configuration.
func idOf(name string) v1alpha1.ReleaseID {
	id := v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/dns", Image: name}
	if strings.HasPrefix(name, "=") {
		id.Image, id.Configuration = "", name
	}
	return id
}

type cluster struct {
	releases.Member
	// seen holds how it does on each release that it runs.
	seen map[v1alpha1.ReleaseID]releases.Observation
}

// fleet is a healthy fleet on a clock of its own. Each cluster is a project.
type fleet struct {
	*testing.T
	*releases.Ledger
	now      time.Time
	spec     v1alpha1.PolicySpec
	clusters []*cluster
	byName   map[string]*cluster
	synced   bool

	// stored holds the records as the rounds have handed them out.
	stored  map[v1alpha1.ReleaseID]v1alpha1.ReleaseRecord
	writes  int
	looks   atomic.Int32
	reached map[releases.Bound]int
}

func newFleet(t *testing.T, size int, edits ...func(int, *releases.Member)) *fleet {
	t.Helper()
	l := &fleet{
		T: t, now: time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC), byName: map[string]*cluster{},
		stored: map[v1alpha1.ReleaseID]v1alpha1.ReleaseRecord{}, reached: map[releases.Bound]int{},
	}
	l.spec.Default()
	for i := range size {
		c := &cluster{seen: map[v1alpha1.ReleaseID]releases.Observation{}, Member: releases.Member{
			Object: fmt.Sprintf("shoot-%d/addon", i), Peers: v1alpha1.ReleaseID{ManagedResource: "addon"}, Place: releases.Place{Project: fmt.Sprint("garden-", i)},
			Generation: 1, Created: l.now.Add(-100 * time.Hour), State: health.Healthy,
		}}
		for _, edit := range edits {
			edit(i, &c.Member)
		}
		l.clusters, l.byName[c.Object] = append(l.clusters, c), c
	}
	l.elect()
	return l
}

// elect starts a new leader, which has only what was stored.
func (l *fleet) elect() {
	l.Ledger = releases.NewLedger(func(bound releases.Bound) { l.reached[bound]++ })
	for _, record := range l.stored {
		var decoded v1alpha1.ReleaseRecord
		if encoded, err := json.Marshal(record); err != nil || json.Unmarshal(encoded, &decoded) != nil {
			l.Fatalf("a record does not survive JSON: %v", err)
		}
		decoded.Shared = record.Shared // A Release has it in its status.
		l.Restore(decoded)
	}
	// Its first round comes before its watches have synced.
	l.synced = false
	l.pass(0)
	for _, c := range l.clusters {
		l.See(c.Member, l.now)
	}
	l.synced = true
	l.pass(0)
}

func (l *fleet) Knows(v1alpha1.ReleaseID) bool { return l.synced }

func (l *fleet) Observe(_ context.Context, questions []releases.Question) (answers []releases.Observation) {
	l.looks.Add(1)
	for _, q := range questions {
		seen, runs := l.byName[q.Object].seen[q.ID]
		if !runs {
			seen = left
		}
		answers = append(answers, seen)
	}
	return answers
}

// stamp gives releases to the clusters from one index up to another, in one update, without a round.
func (l *fleet) stamp(from, to int, names ...string) {
	for _, c := range l.clusters[from:to] {
		c.Stamp, c.Brought = v1alpha1.Rollout{At: metav1.NewTime(l.now), Before: string(c.State), Generation: c.Generation}, nil
		for _, name := range names {
			c.Brought, c.seen[idOf(name)] = append(c.Brought, releases.Brought{ID: idOf(name), To: "Deployment/dns"}), progressing
		}
		c.Generation, c.State = c.Generation+1, health.Progressing
		l.See(c.Member, l.now)
	}
}

func (l *fleet) roll(from, to int, after releases.Observation, names ...string) {
	l.stamp(from, to, names...)
	l.show(from, to, after)
}

// show makes the clusters look that way on all that they run.
func (l *fleet) show(from, to int, seen releases.Observation) {
	for _, c := range l.clusters[from:to] {
		for id := range c.seen {
			c.seen[id] = seen
		}
		switch c.State = seen.State; {
		case seen.Left:
			c.State, c.Generation = health.Healthy, c.Generation+1
		case seen == releases.OtherCause:
			c.State = health.Unhealthy
		}
		if c.State != health.Unhealthy {
			c.UnhealthySince = time.Time{}
		} else if c.UnhealthySince.IsZero() {
			c.UnhealthySince = l.now
		}
		l.See(c.Member, l.now)
	}
	l.pass(0)
}

// pass has a round after that time.
func (l *fleet) pass(d time.Duration) {
	l.now = l.now.Add(d)
	for _, change := range l.Round(l.Context(), l, &l.spec, l.now) {
		l.writes++
		if record, exists := l.Record(change.ID); exists {
			l.stored[change.ID] = record
		} else {
			delete(l.stored, change.ID)
		}
	}
}

// outlast lets the grace period pass, and then the time by which counts may lag.
func (l *fleet) outlast() {
	l.pass(grace)
	l.pass(releases.LookEvery(&l.spec))
}

func (l *fleet) record(name string) v1alpha1.ReleaseRecord { return l.stored[idOf(name)] }

// expect takes the verdict and the numbers of proven, pending and broken clusters.
func (l *fleet) expect(name, want string) {
	l.Helper()
	r, got := l.record(name), "nothing"
	if r.Counts != nil {
		r = releases.Judged(r, l.spec.Releases)
		got = fmt.Sprintf("%s %d/%d/%d", r.Verdict, r.Counts.Proven, r.Counts.Pending, r.Counts.Broken)
	}
	if len(r.HeldIn) > 0 {
		got += " for " + releases.DescribeSegments(r.HeldIn)
	}
	for _, other := range l.stored {
		for _, with := range r.With {
			if with == other.Name {
				got += " with " + other.Image + other.Configuration
			}
		}
	}
	if got != want {
		l.Fatalf("%s: want %s, got %s", name, want, got)
	}
}

// withThreeBroken has the release "a", which is Bad.
func withThreeBroken(t *testing.T) *fleet {
	t.Helper()
	l := newFleet(t, 23)
	l.roll(0, 3, unhealthy, "a")
	l.pass(grace - time.Second)
	l.expect("a", "Unproven 0/3/0")
	l.pass(time.Second)
	l.expect("a", "Bad 0/0/3")
	return l
}

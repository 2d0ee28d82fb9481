package releases

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// RoundEvery is how often a ledger needs a round.
const RoundEvery = time.Second

// LookEvery is how often a rollout under way is looked at, once there is no more hurry.
func LookEvery(spec *v1alpha1.PolicySpec) time.Duration {
	return min(max(spec.GracePeriod.Duration/10, RoundEvery), 10*time.Second)
}

// Question asks how the object of a rollout does on the release.
type Question struct {
	ID v1alpha1.ReleaseID
	// Fields are those that a configuration changes.
	Fields string
	v1alpha1.ReleaseRollout
}

// Observer is how a round looks at the clusters.
type Observer interface {
	// Knows reports whether the ledger has been shown all objects that could take the release.
	Knows(v1alpha1.ReleaseID) bool
	// Observe answers questions about one workload of one object, in their order. It is called from several goroutines
	// at once.
	Observe(context.Context, []Question) []Observation
}

// Change is a record that is no longer as it was stored.
type Change struct {
	ID      v1alpha1.ReleaseID
	Verdict v1alpha1.ReleaseVerdict
	// Dropped is set if there is no record any more, and Urgent if admission depends on the change.
	Dropped, Urgent bool
}

// look is one observation. It has no watch if it asks whether a new object is on the release.
type look struct {
	record *record
	watch  *watch
	member *member
	seen   Observation
}

// Round looks at the rollouts that are due, draws the verdicts, and returns what has changed. A rollout that was healthy
// is due only when its object changes, so a fleet at rest costs no request. spec has its defaults filled in.
func (l *Ledger) Round(ctx context.Context, observer Observer, spec *v1alpha1.PolicySpec, at time.Time) (changes []Change) {
	now := metav1.NewTime(at).Rfc3339Copy()
	l.adopt(spec.Releases)
	looks := l.due(observer, now.Time)
	observe(ctx, observer, looks)
	for _, look := range looks {
		if look.watch == nil {
			l.join(look)
		} else {
			l.follow(look, spec, now)
		}
	}

	decided := l.judgeStale(observer, spec, now.Time)
	for _, id := range l.prune(now.Time) {
		changes = append(changes, Change{ID: id, Dropped: true, Urgent: true})
	}
	for _, r := range l.records {
		if r.changed && !r.stale {
			// Until a release is proven, maxUnproven counts its rollouts.
			inForce := withShared(r.ReleaseRecord)
			changes = append(changes, Change{ID: r.ReleaseID, Verdict: inForce.Verdict, Urgent: decided[r] || r.sharedDecides || r.isOwn() && inForce.Counts.Proven == 0})
			r.changed, r.sharedDecides = false, false
		}
	}
	return changes
}

// adopt has everything looked at and judged anew if the settings have changed.
func (l *Ledger) adopt(settings v1alpha1.Releases) {
	if l.minBroken == settings.MinBroken && l.watchFor == settings.WatchFor.Duration {
		return
	}
	l.minBroken, l.watchFor = settings.MinBroken, settings.WatchFor.Duration
	for _, r := range l.records {
		r.stale, r.urgent, r.wake = true, true, time.Time{}
		for _, w := range r.watches {
			w.next = time.Time{}
		}
	}
}

func (l *Ledger) due(observer Observer, now time.Time) (looks []look) {
	for _, r := range l.records {
		if !observer.Knows(r.ReleaseID) {
			continue
		}
		if !now.Before(r.wake) {
			looks = append(looks, l.dueRollouts(r, now)...)
		}
		// Only a change has a hash, so there is no telling whether an object was created with a configuration.
		if r.Configuration == "" {
			looks = append(looks, l.dueCreations(r, now)...)
		}
	}
	return looks
}

func (l *Ledger) dueRollouts(r *record, now time.Time) (looks []look) {
	r.wake = now.Add(time.Hour)
	for _, w := range r.watches {
		if w.member == nil {
			l.attach(r, w)
		}
		switch {
		case !isOpen(&w.ReleaseRollout):
		case !now.Before(w.next) || w.version != w.member.version:
			looks = append(looks, look{record: r, watch: w, member: w.member})
		default:
			r.wakeBy(w.next)
		}
	}
	return looks
}

func (r *record) wakeBy(t time.Time) {
	if t.Before(r.wake) {
		r.wake = t
	}
}

// dueCreations asks each new object whether it is on the release, and again at each change until it can tell.
func (l *Ledger) dueCreations(r *record, now time.Time) (looks []look) {
	created := l.created[r.peers]
	maps.DeleteFunc(r.asked, func(m *member, _ int) bool { return !created.Has(m) })
	for m := range created {
		if now.Sub(m.rolled) > recordWithin {
			l.forgetCreation(m)
		} else if asked := r.asked[m]; asked != answered && asked != m.version {
			looks = append(looks, look{record: r, member: m})
		}
	}
	return looks
}

// attach finds the member of a rollout that was restored.
func (l *Ledger) attach(r *record, w *watch) {
	r.stale, r.urgent = true, true
	if w.member = l.members[nameOf(w.Object, r.ReleaseID)]; w.member == nil {
		w.member = &member{gone: true}
	} else if !w.Left {
		l.putOn(w.member, r.key)
	}
}

func (l *Ledger) putOn(m *member, release key) {
	if !slices.Contains(m.taken, release) {
		m.taken = append(m.taken, release)
	}
	if !m.isOn(release) {
		l.fleet.count(m, -1)
		m.on = append(m.on, release)
		l.fleet.count(m, 1)
	}
}

// observe asks about all releases of a workload together, so that they cost one read and are seen in the same state.
func observe(ctx context.Context, observer Observer, looks []look) {
	type subject struct {
		*member
		to string
	}
	visits := map[subject][]*look{}
	for i, look := range looks {
		if !look.member.gone {
			of := subject{look.member, look.question().To}
			visits[of] = append(visits[of], &looks[i])
		}
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, visit := range visits {
		group.Go(func() error {
			questions := make([]Question, len(visit))
			for i, look := range visit {
				questions[i] = look.question()
			}
			for i, seen := range observer.Observe(ctx, questions) {
				visit[i].seen = seen
			}
			return nil
		})
	}
	_ = group.Wait() // None returns an error.
}

func (l look) question() Question {
	if l.watch == nil {
		return Question{l.record.ReleaseID, l.record.Fields, creationOf(l.record, l.member)}
	}
	return Question{l.record.ReleaseID, l.record.Fields, l.watch.ReleaseRollout}
}

func creationOf(r *record, m *member) v1alpha1.ReleaseRollout {
	return v1alpha1.ReleaseRollout{Object: m.object, To: r.Workload, At: metav1.NewTime(m.rolled), Before: absent}
}

// answered is a value of record.asked that no member's version has.
const answered = -1

// join lists an object that has been created on the release. A creation has no stamp.
func (l *Ledger) join(look look) {
	r, m := look.record, look.member
	if r.asked == nil {
		r.asked = map[*member]int{}
	}
	if r.asked[m] = answered; look.seen == (Observation{}) {
		r.asked[m] = m.version
	} else if !look.seen.Left && m.rolled.After(r.Archive.Until.Time) {
		l.putOn(m, r.key)
		l.list(r, m, creationOf(r, m))
	}
}

// follow moves a rollout on by what was seen.
func (l *Ledger) follow(look look, spec *v1alpha1.PolicySpec, now metav1.Time) {
	w, m, seen := look.watch, look.member, look.seen
	was := w.ReleaseRollout
	// An update without a stamp that counts may have undone a configuration.
	w.Superseded = w.Superseded || look.record.Configuration != "" && m.generation > max(m.stamped, w.Generation)+1
	failsAnew := w.Worked && m.stamped > w.Generation && (w.FailedAt.IsZero() || !w.FailedAt.Time.Before(m.rolled))
	switch {
	case m.gone:
		leave(&w.ReleaseRollout)
	case seen.State == health.Unhealthy && failsAnew && m.failsOnLastRollout(now.Time, spec.GracePeriod.Duration):
		// It worked until a later rollout, which has not proven itself.
		advance(&w.ReleaseRollout, OtherCause, now, spec)
	default:
		advance(&w.ReleaseRollout, seen, now, spec)
	}

	// The baseline is kept from when the outcome was settled. The others' conditions may lag by one resync.
	justBroken := w.Outcome == v1alpha1.OutcomeBroken && now.Sub(w.BrokenAt.Time) <= spec.SyncPeriod.Duration
	if justBroken || w.Outcome == v1alpha1.OutcomeProven && !isOpen(&w.ReleaseRollout) {
		w.Baseline = max(w.Baseline, int32(math.Round(1000*l.fleet.baseline(look.record.key, w, w.At.Time))))
		w.InOutage = justBroken && w.Baseline >= 100
	}
	if w.ReleaseRollout != was {
		look.record.touch(hasFailed(&was) || hasFailed(&w.ReleaseRollout) || IsHeld(look.record.Verdict))
	}
	if seen != (Observation{}) {
		w.seen = now.Time
	}
	w.next, w.version = nextLook(look.record, w, spec, now.Time), m.version
	look.record.wakeBy(w.next)
}

func nextLook(r *record, w *watch, spec *v1alpha1.PolicySpec, now time.Time) time.Time {
	const hurry, patience = 2 * time.Minute, time.Hour
	hurries := now.Sub(w.At.Time) < hurry && w.Outcome == v1alpha1.OutcomePending && !w.Crashing && r.Verdict != v1alpha1.ReleaseProven
	next, graceEnds := now.Add(LookEvery(spec)), w.Since.Add(spec.GracePeriod.Duration)
	switch {
	case w.State == string(health.Healthy) && w.member.state == health.Healthy:
		// Its object's conditions will tell of a fault.
		next = w.At.Add(spec.Releases.WatchFor.Duration)
		if w.Outcome != v1alpha1.OutcomeProven {
			next = graceEnds
		}
		// A pod without a readiness probe seems healthy until it crashes, and in a shoot the conditions show that late.
		if hurries {
			next = now.Add(LookEvery(spec))
		}
	case hurries:
		// Pods are not watched, and the first to crash decide how many more clusters break.
		next = now.Add(RoundEvery)
	case now.Sub(w.Since.Time) > patience:
		next = now.Add(spec.SyncPeriod.Duration)
	}
	if graceEnds.After(now) && graceEnds.Before(next) && w.Outcome != v1alpha1.OutcomeProven {
		return graceEnds
	}
	return next
}

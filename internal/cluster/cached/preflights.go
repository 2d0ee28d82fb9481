package cached

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/text"
)

// Preflights keeps the pre-flight results of each SeedReport. A watch of their metadata tells when they are out of date,
// and the next caller then fetches the report. It implements lookup.Preflights.
type Preflights struct {
	cache, direct client.Reader
	started       time.Time
	// synced tells whether that watch has. It is nil until the watch has started.
	synced atomic.Pointer[func() bool]
	// Changed gets a seed's name whenever its results differ. If nobody takes it, a resync catches up.
	Changed chan event.TypedGenericEvent[string]

	mutex sync.Mutex
	seeds map[string]*reading
}

// reading is what is known of one seed's report. The mutex guards it.
type reading struct {
	of      version
	results *preflight.Results
	// failed is when the fetch of that version has. The results are then those of an earlier one, or nil.
	failed time.Time
	// fetching is closed when the one fetch that is under way has ended. It is nil if there is none.
	fetching chan struct{}
}

type version struct {
	uid        types.UID
	generation int64
}

func versionOf(report metav1.Object) version { return version{report.GetUID(), report.GetGeneration()} }

// errUnreadable goes into the constraints of a whole seed, so it leaves out the cause, which changes from try to try.
var errUnreadable = text.Reason("the request has failed, and the server's log says why")

// covers reports whether there is no need to fetch that version. Hundreds of Shoots ask, so not each of them tries again.
func (r *reading) covers(v version) bool {
	const retryAfter = 5 * time.Second
	return r.of.uid == v.uid && r.of.generation >= v.generation && (r.failed.IsZero() || time.Since(r.failed) < retryAfter)
}

// NewPreflights returns one that answers with an error until Watching is called.
func NewPreflights(cache, direct client.Reader) *Preflights {
	const mostSeeds = 1024
	return &Preflights{cache: cache, direct: direct, started: time.Now(), Changed: make(chan event.TypedGenericEvent[string], mostSeeds), seeds: map[string]*reading{}}
}

// Watching says that the cache watches the metadata of SeedReports.
func (p *Preflights) Watching(synced func() bool) { p.synced.Store(&synced) }

// Of implements lookup.Preflights.
func (p *Preflights) Of(ctx context.Context, seed string) (*preflight.Results, error) {
	if synced := p.synced.Load(); synced == nil || !(*synced)() {
		if time.Since(p.started) < time.Minute {
			return nil, preflight.ErrNotYetRead
		}
		return nil, text.Reason("the SeedReports cannot be watched")
	}
	listed := &metav1.PartialObjectMetadata{}
	listed.SetGroupVersionKind(kinds.SeedReport)
	if err := p.cache.Get(ctx, lookup.ReportKey(seed), listed, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		p.Forget(seed)
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	r, wanted := p.readingOf(seed), versionOf(listed)
	for !r.covers(wanted) && ctx.Err() == nil {
		if r.fetching == nil {
			r.fetching = make(chan struct{})
			// Other callers wait for the same answer, so this one's deadline must not end the request.
			go p.fetch(context.WithoutCancel(ctx), seed, r, wanted)
		}
		done := r.fetching
		p.mutex.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		p.mutex.Lock()
	}
	switch {
	case r.results != nil:
		return r.results, nil // Those of an earlier version go stale by themselves.
	case !r.covers(wanted):
		return nil, ctx.Err()
	case !r.failed.IsZero():
		return nil, errUnreadable
	default:
		return nil, nil
	}
}

func (p *Preflights) readingOf(seed string) *reading {
	if p.seeds[seed] == nil {
		p.seeds[seed] = &reading{of: version{generation: -1}}
	}
	return p.seeds[seed]
}

func (p *Preflights) fetch(ctx context.Context, seed string, r *reading, wanted version) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	results, err := lookup.Cluster{Reader: p.direct}.Preflight(ctx, seed)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not read the pre-flight results", "seed", seed)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	close(r.fetching)
	switch r.fetching = nil; {
	case err == nil:
		p.keep(seed, r, wanted, results)
	case !r.covers(wanted):
		r.of, r.failed = wanted, time.Now()
	}
}

// Put takes a report that has been fetched anyway.
func (p *Preflights) Put(seed string, report *releasesv1alpha1.SeedReport) {
	results := preflight.ResultsIn(&report.Spec)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.keep(seed, p.readingOf(seed), versionOf(report), results)
}

// keep takes the results of a version, unless those of the same or a later one are there.
func (p *Preflights) keep(seed string, r *reading, v version, results *preflight.Results) {
	if r.failed.IsZero() && r.covers(v) {
		return
	}
	if !r.failed.IsZero() || !r.results.SaySame(results, time.Now()) {
		p.announce(seed)
	}
	r.of, r.results, r.failed = v, results, time.Time{}
}

// Forget takes the news that a report is gone.
func (p *Preflights) Forget(seed string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.seeds[seed] != nil {
		delete(p.seeds, seed)
		p.announce(seed)
	}
}

func (p *Preflights) announce(seed string) {
	select {
	case p.Changed <- event.TypedGenericEvent[string]{Object: seed}:
	default:
	}
}

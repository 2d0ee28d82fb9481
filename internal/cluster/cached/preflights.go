package cached

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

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

// reading is one generation of a report. results and err are set once done is closed.
type reading struct {
	uid        types.UID
	generation int64
	done       chan struct{}
	results    *preflight.Results
	err        error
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
	if err := p.cache.Get(ctx, lookup.ReportKey(seed), listed, client.UnsafeDisableDeepCopy); err != nil {
		p.Forget(seed)
		return nil, client.IgnoreNotFound(err)
	}
	r := p.read(seed, listed, func() (*preflight.Results, error) {
		// Other callers wait for the same answer, so this one's deadline must not end the request.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return lookup.Cluster{Reader: p.direct}.Preflight(ctx, seed)
	})
	select {
	case <-r.done:
		return r.results, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Put takes a report that has been fetched anyway.
func (p *Preflights) Put(seed string, report *releasesv1alpha1.SeedReport) {
	results := preflight.ResultsIn(&report.Spec)
	p.read(seed, report, func() (*preflight.Results, error) { return results, nil })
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

// read starts a fetch, unless that generation or a later one is there or under way.
func (p *Preflights) read(seed string, report metav1.Object, fetch func() (*preflight.Results, error)) *reading {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	last := p.seeds[seed]
	if last != nil && last.uid == report.GetUID() && last.generation >= report.GetGeneration() {
		return last
	}
	r := &reading{uid: report.GetUID(), generation: report.GetGeneration(), done: make(chan struct{})}
	p.seeds[seed] = r
	go func() {
		var before *preflight.Results
		if last != nil {
			<-last.done
			before = last.results
		}
		if r.results, r.err = fetch(); r.err != nil {
			// Hundreds of Shoots ask, so not each of them tries again.
			time.AfterFunc(5*time.Second, func() { p.retry(r) })
			if before != nil {
				r.results, r.err = before, nil // They go stale by themselves.
			}
		}
		close(r.done)
		if !before.SaySame(r.results, time.Now()) {
			p.announce(seed)
		}
	}()
	return r
}

func (p *Preflights) retry(failed *reading) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	failed.generation = -1
}

func (p *Preflights) announce(seed string) {
	select {
	case p.Changed <- event.TypedGenericEvent[string]{Object: seed}:
	default:
	}
}

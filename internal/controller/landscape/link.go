package landscape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/kinds"
)

const (
	// probeEvery is how often a seed looks at its report, and so learns that the garden is there.
	probeEvery = 5 * time.Second
	// redialEvery is how soon it tries again after a failure.
	redialEvery    = 2 * time.Second
	requestTimeout = 10 * time.Second
)

// link keeps a seed's report in the garden, and a connection open. It is a manager.Runnable.
type link struct {
	key  client.ObjectKey
	dial dial
	wake chan struct{}

	mutex sync.Mutex
	// outbox is the report as it should be. It is nil until the ledger has had a round, and must not be changed.
	outbox *releasesv1alpha1.SeedReportSpec
	state  linkState

	// stored is the report as it was last read or written, and written the last write. Only Start uses them.
	stored  *releasesv1alpha1.SeedReport
	written version
}

// version names a spec, and the generation of the report that has it.
type version struct {
	spec       *releasesv1alpha1.SeedReportSpec
	uid        types.UID
	generation int64
}

// linkState is what a round needs to know of the garden.
type linkState struct {
	// conn is nil while the garden cannot be read.
	conn *connection
	// failure is why reading or writing has not worked since failingSince.
	failure      error
	failingSince time.Time
	// noted is when failure was last replaced.
	noted time.Time
	// answer is the report's condition Accepted, or nil.
	answer *metav1.Condition
	// waitingSince is when the garden was sent a report after its last answer, or zero.
	waitingSince time.Time
	// pruned is set if the garden has dropped the pre-flight results from the last write.
	pruned bool
	// inherited is the report as this leader has first found it, and empty if there was none. It is nil until then.
	inherited *releasesv1alpha1.SeedReportSpec
}

func newLink(seed string, dial dial) *link {
	return &link{key: lookup.ReportKey(seed), dial: dial, wake: make(chan struct{}, 1)}
}

// send replaces the report, and returns at once.
func (l *link) send(report *releasesv1alpha1.SeedReportSpec) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.outbox = report
	l.hurry()
}

// hurry has the report looked at without waiting for the next probe.
func (l *link) hurry() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) current() linkState {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.state
}

func (l *link) update(edit func(*linkState)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	edit(&l.state)
}

// note keeps a failure for a minute. Each try words it a little differently, and would rewrite the policy's condition.
func (s *linkState) note(failure error) {
	if s.failure == nil {
		s.failingSince = time.Now()
	}
	if s.failure == nil || failure == nil || time.Since(s.noted) >= time.Minute {
		s.failure, s.noted = failure, time.Now()
	}
}

// Start implements manager.Runnable.
func (l *link) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := l.stayConnected(ctx)
		l.update(func(s *linkState) { s.conn = nil; s.note(err) })
	}, redialEvery)
	return nil
}

// stayConnected returns why the connection has ended.
func (l *link) stayConnected(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	conn, err := l.dial(ctx, fail)
	if err != nil {
		return err
	}
	l.update(func(s *linkState) { s.conn = conn })
	for {
		err := l.sync(ctx, conn.direct)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// A seed whose report is refused still follows the verdicts. But without an answer, its watches may be dead too.
		if _, refused := errors.AsType[*apierrors.StatusError](err); err != nil && !refused {
			return err
		}
		l.update(func(s *linkState) { s.note(err) })
		select {
		case <-ctx.Done():
		case <-l.wake:
		case <-time.After(probeEvery):
		}
	}
}

// sync writes the report if the garden does not have it as it should be.
func (l *link) sync(ctx context.Context, garden client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := l.read(ctx, garden); err != nil {
		return fmt.Errorf("reading the SeedReport: %w", err)
	}
	l.mutex.Lock()
	outbox := l.outbox
	if l.state.inherited == nil {
		found := cmp.Or(l.stored, &releasesv1alpha1.SeedReport{}).Spec
		l.state.inherited = &releasesv1alpha1.SeedReportSpec{RenewTime: found.RenewTime, Preflight: found.Preflight}
	}
	l.mutex.Unlock()
	if outbox != nil && (l.stored == nil || l.written != version{outbox, l.stored.UID, l.stored.Generation}) {
		if err := l.write(ctx, garden, outbox); err != nil {
			return fmt.Errorf("writing the SeedReport: %w", err)
		}
	}
	if l.stored != nil {
		answer := meta.FindStatusCondition(l.stored.Status.Conditions, releasesv1alpha1.ConditionAccepted)
		l.update(func(s *linkState) { s.hear(answer, l.stored.Generation) })
	}
	return nil
}

func (s *linkState) hear(answer *metav1.Condition, generation int64) {
	switch {
	case answer != nil && answer.ObservedGeneration == generation:
		s.waitingSince = time.Time{}
	case s.waitingSince.IsZero(), !equality.Semantic.DeepEqual(answer, s.answer):
		s.waitingSince = time.Now()
	}
	s.answer = answer
}

// read fetches the whole report only if someone else has written to it.
func (l *link) read(ctx context.Context, garden client.Client) error {
	metadata := controller.MetadataOf(reportKind)
	switch err := garden.Get(ctx, l.key, metadata); {
	case err != nil:
		l.stored = nil
		return client.IgnoreNotFound(err)
	case l.stored != nil && metadata.GetResourceVersion() == l.stored.ResourceVersion:
		return nil
	}
	// A report that does not decode is replaced like any other that this leader has not written.
	report, _, err := getReport(ctx, garden, l.key)
	l.stored = report
	return err
}

func (l *link) write(ctx context.Context, garden client.Client, spec *releasesv1alpha1.SeedReportSpec) (err error) {
	report := &releasesv1alpha1.SeedReport{ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: l.key.Name}, Spec: *spec.DeepCopy()}
	if l.stored == nil {
		err = garden.Create(ctx, report)
	} else {
		report.ObjectMeta = *l.stored.ObjectMeta.DeepCopy()
		err = garden.Update(ctx, report)
	}
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		l.hurry() // The garden has answered just now.
		return nil
	case err == nil:
		l.stored, l.written = report, version{spec, report.UID, report.Generation}
		l.update(func(s *linkState) { s.pruned = spec.Preflight != nil && report.Spec.Preflight == nil })
	}
	return err
}

// getReport returns a report without its spec if that does not decode, and then garbled says why. The API server's
// schema is laxer than Go about dates.
func getReport(ctx context.Context, from client.Reader, key client.ObjectKey) (_ *releasesv1alpha1.SeedReport, garbled, _ error) {
	obj, report := &unstructured.Unstructured{}, &releasesv1alpha1.SeedReport{}
	obj.SetGroupVersionKind(reportKind)
	if err := from.Get(ctx, key, obj); err != nil {
		return nil, nil, err
	}
	obj.SetManagedFields(nil)
	if garbled = kinds.Unmarshal(obj, report); garbled == nil {
		return report, nil, nil
	}
	unstructured.RemoveNestedField(obj.Object, "spec")
	report = &releasesv1alpha1.SeedReport{}
	return report, garbled, kinds.Unmarshal(obj, report)
}

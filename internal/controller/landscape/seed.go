package landscape

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

const (
	// awayAfter is how long requests must have failed before the garden counts as away.
	awayAfter = 10 * time.Second
	// silentAfter is how long the garden's healthgate may leave a report unanswered.
	silentAfter = 2 * answerEvery
	// renewEvery is how often a report is written although nothing in it has changed, so that it does not go stale.
	renewEvery = preflight.LongestRenewal
)

// The reasons of the condition GardenConnected.
const (
	reasonConnected   = "Connected"
	reasonUnreachable = "Unreachable"
	reasonCannotWrite = "ReportRefused"
	reasonSetAside    = "ReportSetAside"
	reasonSilent      = "Unanswered"
	reasonOff         = "GardenOff"
)

// seed is a seed's side of the exchange.
type seed struct {
	*controller.Server
	name string
	link *link
	// preflight may be nil. hasInherited is set once it has been given the results of the last leader.
	preflight    Preflight
	hasInherited bool

	// read is what was last read from the garden, and nil if this leader has read nothing yet.
	read *reading
	// sent is the last report, and built when one was last compared with it.
	sent  *releasesv1alpha1.SeedReportSpec
	built time.Time
	// prunedAt is when the API server last dropped status.garden.preflight from the policy. It is zero if it keeps that.
	prunedAt time.Time
	// reason is the last that was announced.
	reason string
}

// reading is the garden's word at one time.
type reading struct {
	conn    *connection
	changes int64
	// policies compiles the garden's policy only when its spec changes.
	policies *policy.Source
	settings *v1alpha1.GardenSettings
	off      bool
	// alone is set if the other seeds' clusters were left out of the cap.
	alone bool
}

// Receive implements releases.Exchange.
func (s *seed) Receive(ctx context.Context, ledger *releases.Ledger, _ *policy.Policy, edited bool) error {
	state := s.link.current()
	connected, known := state.condition()
	alone := known && connected.Status != metav1.ConditionTrue
	if conn, last := state.conn, s.read; conn != nil && (edited || last == nil || last.conn != conn || last.changes != conn.changes.Load() || last.alone != alone) {
		if err := s.follow(ctx, ledger, conn, alone); err != nil {
			return fmt.Errorf("reading the garden's verdicts: %w", err)
		}
	}
	if alone {
		ledger.GoAlone()
	}
	if s.read != nil && s.read.off && state.conn != nil {
		connected, known = notConnected(reasonOff, "The garden's policy has the mode \"off\", which withdraws its verdicts, blocks and cap. This seed goes on alone."), true
	}
	if state.pruned {
		connected.Message += " The garden's CRD of SeedReports is older than this server, and drops the pre-flight results."
	}
	switchesOn := s.read != nil && s.read.settings != nil && s.read.settings.Preflight != nil
	if switchesOn && !s.prunedAt.IsZero() {
		connected.Message += " This seed's CRD of the policy is older than its server, so the garden cannot switch on the pre-flight checks."
	}
	// Each round would write the pruned field again.
	mayTry := time.Since(s.prunedAt) >= renewEvery
	written, err := writeStatus(ctx, s.Server, func(stored *v1alpha1.HealthGatePolicy) {
		if s.read != nil && s.read.settings != nil {
			if stored.Status.Garden = *s.read.settings; !mayTry {
				stored.Status.Garden.Preflight = nil
			}
		}
		if known {
			connected.ObservedGeneration = stored.Generation
			s.announce(ctx, stored, connected)
			meta.SetStatusCondition(&stored.Status.Conditions, connected)
		}
	})
	if written != nil && switchesOn && mayTry {
		if s.prunedAt = time.Now(); written.Status.Garden.Preflight != nil {
			s.prunedAt = time.Time{}
		}
	}
	return err
}

// follow gives the ledger the garden's verdicts.
func (s *seed) follow(ctx context.Context, ledger *releases.Ledger, conn *connection, alone bool) error {
	read := &reading{conn: conn, changes: conn.changes.Load(), policies: &policy.Source{Reader: conn.watched}, alone: alone}
	if s.read != nil && s.read.conn == conn {
		read.policies = s.read.policies
	}
	stored, _, err := read.policies.Last(ctx)
	if err != nil {
		return err
	}
	// The garden restores a deleted policy, so the lack of one changes nothing.
	if stored != nil {
		current, err := read.policies.Current(ctx)
		if err != nil {
			return err
		}
		if read.settings, read.off = &(v1alpha1.GardenSettings{}), current.Mode == v1alpha1.ModeOff; !read.off {
			read.settings.MaxUnproven, read.settings.Blocked = current.Releases.MaxUnproven, current.Releases.Blocked
			if current.Preflight.Enabled {
				read.settings.Preflight = &current.Preflight
			}
		}
	}

	var list releasesv1alpha1.ReleaseList
	if err := conn.watched.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var verdicts []v1alpha1.ReleaseRecord
	for i := range list.Items {
		if obj := &list.Items[i]; obj.Status.Shared != nil && !read.off {
			shared := releases.CopyFor(s.name, *obj.Status.Shared)
			if alone {
				shared.Elsewhere = nil
			}
			verdicts = append(verdicts, v1alpha1.ReleaseRecord{ReleaseID: obj.Spec.ReleaseID, Shared: shared, Cleared: obj.Spec.Cleared})
		}
	}
	ledger.Follow(verdicts, time.Now())
	s.read = read
	return nil
}

// condition is not known in the first seconds of a connection or of a failure, which leave the last one as it is.
func (s linkState) condition() (_ metav1.Condition, known bool) {
	const keeps = " This seed keeps the garden's last verdicts and goes on alone."
	switch {
	case s.failure != nil && time.Since(s.failingSince) < awayAfter, s.failure == nil && s.conn == nil:
		return metav1.Condition{}, false
	case s.conn == nil:
		return notConnected(reasonUnreachable, "The garden cannot be read: "+describe(s.failure)+"."+keeps), true
	case s.failure != nil:
		return notConnected(reasonCannotWrite, "The other seeds do not hear of this one: "+describe(s.failure)+"."), true
	case !s.waitingSince.IsZero() && time.Since(s.waitingSince) > silentAfter:
		return notConnected(reasonSilent, "The garden's healthgate does not answer this seed's report."+keeps), true
	case s.answer == nil:
		return metav1.Condition{}, false
	case s.answer.Status != metav1.ConditionTrue:
		return notConnected(reasonSetAside, "The garden has set this seed's report aside. "+s.answer.Message), true
	default:
		return metav1.Condition{Type: v1alpha1.ConditionGardenConnected, Status: metav1.ConditionTrue, Reason: reasonConnected, Message: "This seed shares verdicts with the garden."}, true
	}
}

func notConnected(reason, message string) metav1.Condition {
	return metav1.Condition{Type: v1alpha1.ConditionGardenConnected, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func describe(err error) string { return text.Truncate(text.OneLine(err.Error()), 512) }

// announce shows a new state in the metric, the log and an Event.
func (s *seed) announce(ctx context.Context, stored *v1alpha1.HealthGatePolicy, connected metav1.Condition) {
	if connected.Reason == s.reason {
		return
	}
	value, typ, reason := 1.0, corev1.EventTypeNormal, "GardenConnected"
	if connected.Status != metav1.ConditionTrue {
		value, typ, reason = 0, corev1.EventTypeWarning, "GardenAway"
	}
	metrics.GardenConnected.WithLabelValues().Set(value)
	log.FromContext(ctx).Info(connected.Message, "reason", connected.Reason)
	if present := meta.FindStatusCondition(stored.Status.Conditions, connected.Type); present == nil || present.Reason != connected.Reason {
		s.Recorder.Eventf(stored, nil, typ, reason, "Share", "%s", connected.Message)
	}
	s.reason = connected.Reason
}

// Send implements releases.Exchange. What could change a verdict goes at once, and other changes every so often.
func (s *seed) Send(_ context.Context, ledger *releases.Ledger, current *policy.Policy, changes []releases.Change) error {
	results, known := s.preflightResults(current.PreflightPeriod())
	now, renew := time.Now(), preflight.RenewEvery(results)
	every := min(releases.LookEvery(&current.PolicySpec), renew)
	if !known || len(changes) == 0 && now.Sub(s.built) < every {
		return nil
	}
	report := ledger.Report(s.name, &current.PolicySpec, now)
	if report == nil {
		return nil
	}
	s.built, report.Preflight = now, results
	if s.sent != nil {
		report.RenewTime = s.sent.RenewTime
		age := now.Sub(s.sent.RenewTime.Time)
		if age < every && slices.EqualFunc(report.Releases, s.sent.Releases, weighTheSame) || age < renew && equality.Semantic.DeepEqual(report, s.sent) {
			return nil
		}
	}
	report.RenewTime = metav1.NewTime(now).Rfc3339Copy()
	s.sent = report
	s.link.send(s.sent)
	return nil
}

// preflightResults are not known until those of the last leader have been read. A report without them would turn the
// constraint of every Shoot on the seed Unknown for a while, and start each hold anew.
func (s *seed) preflightResults(period time.Duration) (_ *releasesv1alpha1.PreflightReport, known bool) {
	if s.preflight == nil || period == 0 {
		return nil, true
	}
	if !s.hasInherited {
		inherited := s.link.current().inherited
		if inherited == nil {
			return nil, false
		}
		s.preflight.Inherit(inherited)
		s.hasInherited = true
	}
	return s.preflight.Report(period, time.Now()), true
}

// weighTheSame overlooks further sound rollouts of a proven release, which are nearly all changes.
func weighTheSame(a, b releasesv1alpha1.ReportedRelease) bool {
	return a.ReleaseID == b.ReleaseID && a.Verdict == b.Verdict && a.Counts.Broken == b.Counts.Broken && a.Counts.Crashing == b.Counts.Crashing &&
		a.ClearedAt.Equal(&b.ClearedAt) && equality.Semantic.DeepEqual(a.Trying, b.Trying)
}

package plan

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
)

// Gap counts the checks on one kind that were left out for a lasting reason. A warning would come with every update.
type Gap struct {
	Kind   schema.GroupKind
	Reason GapReason
	Count  int
}

// GapReason is a label of a metric.
type GapReason string

// The reasons.
const (
	NoDryRun    GapReason = "no-dry-run"
	NotReadable GapReason = "not-readable"
	NotListable GapReason = "not-listable"
	// NoTarget means that the target is unknown or hibernated.
	NoTarget GapReason = "no-target"
	// UnchangedSchema means that the schemas of a CRD were not parsed, and are not known to have been applied.
	UnchangedSchema GapReason = "unchanged-schema"
)

// gapLog gathers the gaps of one plan. It grows with the kinds in the payloads, and no further.
type gapLog struct {
	mutex  sync.Mutex
	counts map[Gap]int
}

func (l *gapLog) add(kind schema.GroupKind, reason GapReason) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.counts == nil {
		l.counts = map[Gap]int{}
	}
	l.counts[Gap{Kind: kind, Reason: reason}]++
}

// addIfForbidden takes the outcome of a read.
func (l *gapLog) addIfForbidden(kind schema.GroupKind, reason GapReason, err error) {
	if apierrors.IsForbidden(err) {
		l.add(kind, reason)
	}
}

// addIfSkipped takes the reason why a dry run got no answer.
func (l *gapLog) addIfSkipped(kind schema.GroupKind, err error) {
	if errors.Is(err, ErrNoDryRun) {
		l.add(kind, NoDryRun)
	} else if errors.Is(err, ErrUnknownTarget) || errors.Is(err, health.ErrHibernated) {
		l.add(kind, NoTarget)
	}
}

// Gaps returns those that the reads and dry runs have met so far, by reason and kind.
func (r *Reader) Gaps() []Gap {
	r.gaps.mutex.Lock()
	defer r.gaps.mutex.Unlock()
	var gaps []Gap
	for gap, count := range r.gaps.counts {
		gaps = append(gaps, Gap{gap.Kind, gap.Reason, count})
	}
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Kind.Group, b.Kind.Group))
	})
	return gaps
}

package releases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/releases"
)

// boundShownFor is how long the policy says that a bound has been reached.
const boundShownFor = 24 * time.Hour

// summary keeps the policy's status.releases, and migrates the records that format version 1 has there.
type summary struct {
	*controller.Server
	ledger *releases.Ledger

	// bound is the last that was reached.
	bound   releases.Bound
	boundAt time.Time
	// adopted is the version of the policy that has last been searched for records and clearances.
	adopted string
	// inStep names the versions of the policy and the store that were last found to agree, and written is the last write.
	inStep  agreement
	written time.Time
}

type agreement struct {
	policy   string
	store    int
	complete bool
}

// adopt takes up what a server or command line of format version 1 has written: whole records, and clearances.
func (s *summary) adopt(ctx context.Context, objects *store) error {
	stored, _, err := s.Policies.Last(ctx)
	if stored == nil || stored.ResourceVersion == s.adopted {
		return err
	}
	for _, record := range stored.Status.Releases {
		if record.Counts != nil {
			continue // It is this server's own summary. An older program drops the field when it writes the list.
		}
		if len(validation.IsDNS1123Subdomain(record.Name)) > 0 {
			record.Name = releases.Name(record.ReleaseID)
		}
		s.ledger.Restore(record)
		if known := objects.objects[record.ReleaseID]; known != nil && record.Cleared != nil && (known.Spec.Cleared == nil || known.Spec.Cleared.At.Before(&record.Cleared.At)) {
			s.ledger.Clear(record.ReleaseID, record.Cleared)
		}
	}
	s.adopted = stored.ResourceVersion
	return nil
}

// save writes a new verdict at once, and new counts only every so often.
func (s *summary) save(ctx context.Context, objects *store, every time.Duration) error {
	stored := &v1alpha1.HealthGatePolicy{}
	if err := s.Cache.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, stored, client.UnsafeDisableDeepCopy); err != nil {
		return client.IgnoreNotFound(err)
	}
	complete := s.condition(stored)
	complete.ObservedGeneration = stored.Generation
	now := agreement{stored.ResourceVersion, objects.revision, complete.Status == metav1.ConditionTrue}
	// A record must not leave the policy before it has been seen there, and its object exists.
	if now == s.inStep || stored.ResourceVersion != s.adopted || slices.ContainsFunc(stored.Status.Releases, func(record v1alpha1.ReleaseRecord) bool {
		_, waits := objects.unsaved[record.ReleaseID]
		return waits && objects.objects[record.ReleaseID] == nil
	}) {
		return nil
	}

	updated := s.Policies.Remember(stored).DeepCopy()
	updated.Status.Releases = s.ledger.Summary()
	announced := meta.SetStatusCondition(&updated.Status.Conditions, complete)
	if equality.Semantic.DeepEqual(stored.Status, updated.Status) {
		s.inStep = now
		return nil
	}
	if !announced && time.Since(s.written) < every && slices.EqualFunc(notable(stored.Status.Releases), notable(updated.Status.Releases), func(a, b v1alpha1.ReleaseRecord) bool {
		return a.Name == b.Name && a.Verdict == b.Verdict
	}) {
		return nil
	}
	err := s.Client.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
	if !apierrors.IsConflict(err) {
		s.written = time.Now()
	}
	return controller.IgnoreOutdated(err)
}

// notable returns the records whose verdict has something to say against them.
func notable(records []v1alpha1.ReleaseRecord) []v1alpha1.ReleaseRecord {
	return slices.DeleteFunc(slices.Clone(records), func(r v1alpha1.ReleaseRecord) bool {
		return r.Verdict == v1alpha1.ReleaseProven || r.Verdict == v1alpha1.ReleaseUnproven
	})
}

func (s *summary) condition(stored *v1alpha1.HealthGatePolicy) metav1.Condition {
	present := meta.FindStatusCondition(stored.Status.Conditions, v1alpha1.ConditionReleasesComplete)
	switch {
	case time.Since(s.boundAt) < boundShownFor:
		return metav1.Condition{
			Type: v1alpha1.ConditionReleasesComplete, Status: metav1.ConditionFalse, Reason: "BoundReached",
			Message: fmt.Sprintf("Evidence has been dropped in the last 24 hours, because the bound %q was reached.", s.bound),
		}
	case present != nil && present.Status == metav1.ConditionFalse && time.Since(present.LastTransitionTime.Time) < boundShownFor:
		return *present // The last leader has set it.
	default:
		return metav1.Condition{Type: v1alpha1.ConditionReleasesComplete, Status: metav1.ConditionTrue, Reason: "WithinBounds", Message: "There is room for every release."}
	}
}

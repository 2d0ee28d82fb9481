package releases

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
)

// RecordOf returns what a Release holds, and shares its memory. The record has this cluster's own verdict, to which
// Judged adds the shared one. If the leader has yet to see a clearance, it has no counts, so that Judged draws a new
// verdict: lifting a hold needs no leader.
func RecordOf(obj *releasesv1alpha1.Release) *v1alpha1.ReleaseRecord {
	record := &v1alpha1.ReleaseRecord{
		Name: obj.Name, ReleaseID: obj.Spec.ReleaseID, Cleared: obj.Spec.Cleared, Verdict: obj.Status.Verdict, ReleaseFindings: obj.Status.ReleaseFindings,
		LastRollout: obj.Status.LastRollout, Rollouts: obj.Status.Rollouts, Archive: obj.Status.Archive, Shared: obj.Status.Shared,
	}
	if own := obj.Status.Own; own != nil {
		record.Verdict, record.ReleaseFindings = own.Verdict, own.ReleaseFindings
	}
	if !equality.Semantic.DeepEqual(obj.Spec.Cleared, obj.Status.Cleared) {
		record.Counts = nil
	}
	return record
}

// Store puts a record into its Release.
func Store(record v1alpha1.ReleaseRecord, obj *releasesv1alpha1.Release, now time.Time) {
	obj.Name, obj.Spec = record.Name, releasesv1alpha1.ReleaseSpec{ReleaseID: record.ReleaseID, Cleared: record.Cleared}
	inForce := withShared(record)
	obj.Status = releasesv1alpha1.ReleaseStatus{
		Description: Describe(record), Verdict: inForce.Verdict, ReleaseFindings: inForce.ReleaseFindings, Cleared: record.Cleared,
		LastRollout: record.LastRollout, Rollouts: record.Rollouts, Archive: record.Archive, Conditions: obj.Status.Conditions,
	}
	if delete(obj.Labels, releasesv1alpha1.LabelShared); record.Shared != nil {
		metav1.SetMetaDataLabel(&obj.ObjectMeta, releasesv1alpha1.LabelShared, "true")
		obj.Status.Shared, obj.Status.Own = record.Shared, &v1alpha1.Conclusion{Verdict: record.Verdict, ReleaseFindings: record.ReleaseFindings}
	}
	complete := metav1.Condition{
		Type: releasesv1alpha1.ConditionComplete, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
		Reason: "AllListed", Message: "There has been room for every rollout.",
	}
	if record.Archive.Unlisted > 0 {
		complete.Status, complete.Reason = metav1.ConditionFalse, "Sampled"
		complete.Message = fmt.Sprintf("The verdict rests on a sample of %d rollouts. status.archive counts the others.", MostRollouts)
	}
	meta.SetStatusCondition(&obj.Status.Conditions, complete)
}

// ClearanceOf returns one that covers all failures so far, even if the given clock is behind the leader's.
func ClearanceOf(record v1alpha1.ReleaseRecord, reason string, now time.Time) *v1alpha1.Clearance {
	if record.Shared != nil && record.Shared.FailingSince.After(now) {
		now = record.Shared.FailingSince.Time
	}
	for i := range record.Rollouts {
		if at := failedAt(&record.Rollouts[i]); at.After(now) {
			now = at
		}
	}
	return &v1alpha1.Clearance{At: metav1.NewTime(now), Reason: reason}
}

package landscape

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/releases"
)

const (
	// staleAfter is how long a report counts without being renewed.
	staleAfter = 3 * renewEvery
	// answerEvery is how often the garden tells a busy seed that it has read its report. Each answer rewrites the object.
	answerEvery = time.Minute
)

// The reasons of a report's condition Accepted.
const (
	reasonMerged    = "Merged"
	reasonStale     = "Stale"
	reasonGarbled   = "Garbled"
	reasonOversized = "Oversized"
)

// received is a seed's report as the garden has last read it.
type received struct {
	// SeedReport has no releases if it has a defect.
	*releasesv1alpha1.SeedReport
	defect error
	// condition is what its status should say, and answered when that was last written.
	condition metav1.Condition
	answered  time.Time
}

// receive checks a report. last is its seed's previous one, or nil.
func receive(report *releasesv1alpha1.SeedReport, garbled error, last *received) *received {
	r := &received{SeedReport: report, defect: garbled}
	switch {
	case garbled != nil:
	case !strings.HasPrefix(report.Namespace, releasesv1alpha1.SeedNamespacePrefix):
		r.defect = errors.New("it is not in the namespace of a seed")
	default:
		r.defect = releases.CheckReport(&report.Spec)
	}
	if r.defect != nil {
		report.Spec.Releases = nil
	}
	// The garden keeps every seed's rollouts, and the decoder leaves up to half of each list unused.
	for i := range report.Spec.Releases {
		report.Spec.Releases[i].Rollouts = slices.Clone(report.Spec.Releases[i].Rollouts)
	}
	if last != nil {
		r.answered = last.answered
	}
	return r
}

// assess decides whether the report counts now, and reports whether that is news.
func (r *received) assess(now time.Time) (changed bool) {
	reason, message := reasonMerged, "The report counts."
	switch renewed := r.Spec.RenewTime.UTC().Format(time.RFC3339); {
	case errors.Is(r.defect, releases.ErrOversized):
		reason, message = reasonOversized, "It does not count, since "+describe(r.defect)+"."
	case r.defect != nil:
		reason, message = reasonGarbled, "It does not count, since it is garbled: "+describe(r.defect)+"."
	case now.Sub(r.Spec.RenewTime.Time) > staleAfter:
		reason, message = reasonStale, "It does not count, since it has not been renewed since "+renewed+". Delete it if its seed is gone."
	case r.Spec.RenewTime.Sub(now) > staleAfter:
		reason, message = reasonGarbled, "It does not count, since it is dated "+renewed+". Check the clocks."
	case r.Spec.Omitted > 0:
		message = fmt.Sprintf("The report counts, but leaves out %d of the seed's releases.", r.Spec.Omitted)
	}
	changed = reason != r.condition.Reason
	r.condition = metav1.Condition{Type: releasesv1alpha1.ConditionAccepted, Status: metav1.ConditionFalse, ObservedGeneration: r.Generation, Reason: reason, Message: message}
	if reason == reasonMerged {
		r.condition.Status = metav1.ConditionTrue
	}
	return changed
}

// answer writes the report's condition: a new reason at once, and the rest every so often.
func (r *received) answer(ctx context.Context, server *controller.Server) error {
	present := meta.FindStatusCondition(r.Status.Conditions, r.condition.Type)
	isNews := present == nil || present.Reason != r.condition.Reason
	status := releasesv1alpha1.SeedReportStatus{Conditions: slices.Clone(r.Status.Conditions)}
	if !meta.SetStatusCondition(&status.Conditions, r.condition) || !isNews && time.Since(r.answered) < answerEvery {
		return nil
	}
	patch, _ := json.Marshal(struct { // It has only plain fields.
		Status releasesv1alpha1.SeedReportStatus `json:"status"`
	}{status})
	if err := server.Client.Status().Patch(ctx, reportObject(r.SeedReport), client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("answering the SeedReport in %q: %w", r.Namespace, err)
	}
	if r.Status, r.answered = status, time.Now(); isNews && r.condition.Status != metav1.ConditionTrue {
		server.Recorder.Eventf(reportObject(r.SeedReport), nil, corev1.EventTypeWarning, "ReportSetAside", "Merge", "%s", r.condition.Message)
	}
	return nil
}

// reportObject returns one by which to name a report in a patch or an Event.
func reportObject(report *releasesv1alpha1.SeedReport) client.Object {
	obj := controller.MetadataOf(reportKind)
	obj.SetNamespace(report.Namespace)
	obj.SetName(report.Name)
	obj.SetUID(report.UID)
	return obj
}

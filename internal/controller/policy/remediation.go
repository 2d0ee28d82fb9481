package policy

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/roles"
)

// reportRemediation fills in the list of pauses and the three Remediation conditions.
func (r *reconciler) reportRemediation(ctx context.Context, policy *v1alpha1.HealthGatePolicy, inForce v1alpha1.PolicySpec) {
	paused, unlisted := r.remediation.Paused(ctx)
	problems := append(r.remediation.Problems(), unlisted...)
	held := 0
	for i, p := range paused {
		if paused[i].Until = metav1.NewTime(p.Since.Add(inForce.Remediation.MaxPause.Duration)).Rfc3339Copy(); !p.Expired && p.YieldsTo == "" {
			held++
		}
	}
	const mostListed, mostProblems = 200, 5
	policy.Status.Paused = paused[:min(len(paused), mostListed)]

	set := func(typ string, status bool, reason, message string) {
		meta.SetStatusCondition(&policy.Status.Conditions, metav1.Condition{
			Type: typ, Status: map[bool]metav1.ConditionStatus{true: metav1.ConditionTrue, false: metav1.ConditionFalse}[status],
			Reason: reason, Message: message, ObservedGeneration: policy.Generation,
		})
	}
	holding := fmt.Sprintf("Paused objects: %d.", held)
	if len(problems) > 0 {
		message := strings.Join(problems[:min(len(problems), mostProblems)], "; ")
		set(v1alpha1.ConditionRemediationAvailable, false, "Error", message)
		set(v1alpha1.ConditionRemediationProgressing, held > 0, "Error", holding+" "+message)
		set(v1alpha1.ConditionRemediationDegraded, true, "Error", message)
		return
	}
	if inForce.Mode == v1alpha1.ModeOff || !*inForce.Remediation.Enabled || !r.Roles.Has(roles.Remediation) {
		set(v1alpha1.ConditionRemediationAvailable, false, "Disabled", "Remediation is not paused during upgrades.")
	} else {
		set(v1alpha1.ConditionRemediationAvailable, true, "Enabled", "Remediation is paused during upgrades.")
	}
	set(v1alpha1.ConditionRemediationProgressing, held > 0, map[bool]string{true: "Upgrading", false: "Idle"}[held > 0], holding)
	set(v1alpha1.ConditionRemediationDegraded, false, "AsExpected", "")
}

package remediation

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Plan is what a scope's targets should look like at one moment.
type Plan struct {
	Scope
	Upgrade Upgrade
	// Err is set if the upgrade's source could not be read. Pauses then stay as they are, until they expire.
	Err error

	// pause is the record that all targets share, or nil if none should have one.
	pause    *v1alpha1.Pause
	maxPause time.Duration
}

// RecordOn returns the object's pause. A garbled record gives an empty one, so that its pause is still lifted.
func RecordOn(obj metav1.Object) (record v1alpha1.Pause, found bool) {
	encoded, found := obj.GetAnnotations()[v1alpha1.AnnotationPause]
	if json.Unmarshal([]byte(encoded), &record) != nil {
		return v1alpha1.Pause{}, found
	}
	return record, true
}

// Plan reads whether the scope's cluster is upgrading, and decides on its pause. Earlier pauses are known from the
// records on the targets alone, so a restart loses nothing.
func (s Scope) Plan(ctx context.Context, policy v1alpha1.PolicySpec, now time.Time) Plan {
	plan := Plan{Scope: s, maxPause: policy.Remediation.MaxPause.Duration}
	if !s.Enabled(policy) {
		return plan
	}
	plan.Upgrade, plan.Err = s.upgrade(ctx, s)
	name := plan.Upgrade.Name
	if name == "" && !plan.Upgrade.Lingers && plan.Err == nil {
		return plan
	}

	for _, obj := range s.Objects {
		record, found := RecordOn(obj)
		if !found || record.Expired && name != "" && record.Upgrade != name {
			continue
		}
		if record.Since.IsZero() {
			// A garbled record has no start time. If the target is really paused, count the pause from now.
			if _, ours := s.strategy.isPaused(obj, true); !ours {
				continue
			}
			record.Since = metav1.NewTime(now)
		}
		// The oldest record counts, also if the upgrade has changed its goal. So no pause outlasts maxPause.
		if plan.pause == nil || record.Since.Before(&plan.pause.Since) {
			plan.pause = &v1alpha1.Pause{Upgrade: cmp.Or(name, record.Upgrade), Since: record.Since, Expired: plan.pause != nil && plan.pause.Expired}
		}
		plan.pause.Expired = plan.pause.Expired || record.Expired
	}
	if plan.pause == nil && name != "" {
		plan.pause = &v1alpha1.Pause{Upgrade: name, Since: metav1.NewTime(now)}
	}
	if plan.pause != nil && !now.Before(plan.pause.Since.Add(plan.maxPause)) {
		plan.pause.Expired = true
	}
	return plan
}

// Expires returns when the pause must be lifted, or zero if none is held.
func (p Plan) Expires() time.Time {
	if p.pause == nil || p.pause.Expired {
		return time.Time{}
	}
	return p.pause.Since.Add(p.maxPause)
}

// Step is what a plan does to one target.
type Step string

// The steps. The step is empty if only the record changes, or nothing.
const (
	Paused  Step = "Paused"
	Resumed Step = "Resumed"
	Expired Step = "Expired"
)

// Apply returns a copy of the target as it should be. During admission, stored is the object that the target replaces,
// and supplies the record if the write drops it. Otherwise stored is nil.
func (p Plan) Apply(target, stored *unstructured.Unstructured) (*unstructured.Unstructured, Step) {
	wanted := target.DeepCopy()
	record, recorded := RecordOn(target)
	if !recorded && stored != nil {
		record, recorded = RecordOn(stored)
	}
	if !recorded {
		record, recorded = p.inherited(target)
	}
	paused, ours := p.strategy.isPaused(target, recorded && !record.Expired)

	switch {
	case paused && !ours, p.pause == nil, target.GetAnnotations()[v1alpha1.AnnotationNeverPause] == "true":
		setAnnotation(wanted, v1alpha1.AnnotationPause, "")
		if !ours {
			return wanted, ""
		}
		p.strategy.resume(wanted, record)
		return wanted, Resumed
	case p.Err != nil && !recorded && !ours:
		return wanted, ""
	}

	var step Step
	next := *p.pause
	switch {
	case next.Expired && ours:
		p.strategy.resume(wanted, record)
		step = Expired
	case next.Expired:
	case ours:
		next.Restore = record.Restore
	default:
		p.strategy.pause(wanted, &next)
		step = Paused
	}
	encoded, _ := json.Marshal(next) // Every field of a Pause can be encoded.
	setAnnotation(wanted, v1alpha1.AnnotationPause, string(encoded))
	return wanted, step
}

// Lift returns a copy of the target without healthgate's pause and record. A MachineSet's pause may be recorded only
// on its owner, so s.Objects must still carry the records that they were read with.
func (s Scope) Lift(target *unstructured.Unstructured) *unstructured.Unstructured {
	lifted, _ := Plan{Scope: s}.Apply(target, nil)
	return lifted
}

// inherited returns the record of a target's owner, if the target was made from its template during the pause.
func (p Plan) inherited(target *unstructured.Unstructured) (v1alpha1.Pause, bool) {
	for _, obj := range p.Objects {
		if !slices.ContainsFunc(target.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == obj.GetUID() }) {
			continue
		}
		created := target.GetCreationTimestamp()
		if record, found := RecordOn(obj); found && !record.Expired && (created.IsZero() || record.Since.Before(&created)) {
			return record, true
		}
	}
	return v1alpha1.Pause{}, false
}

// MayBeHeld reports whether an object's metadata shows a trace of a pause by healthgate.
func MayBeHeld(obj metav1.Object) bool {
	_, recorded := RecordOn(obj)
	return recorded || obj.GetAnnotations()[pausedAnnotation] == ourValue
}

package remediation

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Plan is what a scope's targets should look like at one moment.
type Plan struct {
	Scope
	Upgrade Upgrade
	// Err is set if the upgrade's source could not be read. Pauses then stay as they are, until they expire.
	Err error
	// MachinesErr is set if the machines could not be read. No pause then starts or stops yielding.
	MachinesErr error

	// pause is the record that all targets share, or nil if none should have one.
	pause              *v1alpha1.Pause
	down               []downMachine
	now                time.Time
	maxPause, maxStall time.Duration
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
	plan := Plan{
		Scope: s, now: now, maxPause: policy.Remediation.MaxPause.Duration,
		maxStall: ptr.Deref(policy.Remediation.MaxStall, metav1.Duration{Duration: defaultMaxStall}).Duration,
	}
	if !s.Enabled(policy) {
		return plan
	}
	plan.Upgrade, plan.Err = s.upgrade(ctx, s)
	if plan.Upgrade.Name == "" && !plan.Upgrade.Lingers && plan.Err == nil {
		return plan
	}
	if plan.pause = plan.sharedPause(); plan.pause != nil && !plan.pause.Expired {
		plan.down, plan.MachinesErr = s.downMachines(ctx, s)
	}
	return plan
}

// records returns the targets' records, each with a start time.
func (p Plan) records() []v1alpha1.Pause {
	var records []v1alpha1.Pause
	for _, obj := range p.Objects {
		record, found := RecordOn(obj)
		if record.Since.IsZero() {
			// The record is garbled or missing. If the target is paused all the same, count the pause from now.
			if _, ours := p.strategy.isPaused(obj, found); !ours {
				continue
			}
			record.Since = metav1.NewTime(p.now)
		}
		if record.Preparing && !p.Upgrade.Preparing && p.Err == nil {
			// However long the upgrade took to reach the machines, they get the whole of maxPause.
			record = v1alpha1.Pause{Upgrade: record.Upgrade, Since: metav1.NewTime(p.now)}
		}
		records = append(records, record)
	}
	return records
}

// sharedPause merges the targets' records with the upgrade into one record, or returns nil if there is no pause.
func (p Plan) sharedPause() *v1alpha1.Pause {
	records, name := p.records(), p.Upgrade.Name
	running := slices.IndexFunc(records, func(r v1alpha1.Pause) bool { return !r.Expired })
	if name == "" && running >= 0 {
		// The source names no upgrade, so the pause that is running says which one this is.
		name = records[running].Upgrade
	}
	if name != "" || running >= 0 {
		records = slices.DeleteFunc(records, func(r v1alpha1.Pause) bool { return r.Expired && r.Upgrade != name })
	}
	if len(records) == 0 {
		if name == "" {
			return nil
		}
		return &v1alpha1.Pause{Upgrade: name, Since: metav1.NewTime(p.now), Preparing: p.Upgrade.Preparing}
	}

	// The oldest record counts, also if the upgrade has changed its goal. So no pause outlasts maxPause.
	oldest := slices.MinFunc(records, func(a, b v1alpha1.Pause) int { return a.Since.Compare(b.Since.Time) })
	return &v1alpha1.Pause{
		Upgrade: cmp.Or(name, oldest.Upgrade), Since: oldest.Since, Preparing: oldest.Preparing,
		Expired: !p.now.Before(oldest.Since.Add(p.maxPause)) || slices.ContainsFunc(records, func(r v1alpha1.Pause) bool { return r.Expired }),
	}
}

// machinePoll bounds how late a pause notices that a machine has gone down or come back. Most platforms' machines and
// nodes are not watched, since they matter only during a pause.
const machinePoll = 30 * time.Second

// ValidFor returns how soon the plan must be made again although no watch has an event, or false if there is no need.
func (p Plan) ValidFor() (time.Duration, bool) {
	if p.pause == nil || p.pause.Expired {
		return 0, false
	}
	return min(p.pause.Since.Add(p.maxPause).Sub(p.now), p.maxStall, machinePoll), true
}

// Step is what a plan does to one target.
type Step string

// The steps. The step is empty if only the record changes, or nothing.
const (
	Paused  Step = "Paused"
	Resumed Step = "Resumed"
	Expired Step = "Expired"
	Yielded Step = "Yielded"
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
	held := recorded && isHeld(record)
	paused, ours := p.strategy.isPaused(target, held)

	switch {
	case paused && !ours, p.pause == nil && (p.Err == nil || !ours), p.isExempt(target):
		setAnnotation(wanted, v1alpha1.AnnotationPause, "")
		if !ours {
			return wanted, ""
		}
		p.strategy.resume(wanted, record)
		return wanted, Resumed
	case p.pause == nil, p.Err != nil && !ours && (!recorded || record.Expired):
		// The source cannot be read, and the target has no part in a running pause.
		return wanted, ""
	}

	next := *p.pause
	if next.YieldsTo = p.stalledBy(target); p.MachinesErr != nil {
		next.YieldsTo = record.YieldsTo
	}
	var step Step
	switch {
	case isHeld(next) && ours:
		next.Restore = record.Restore
	case isHeld(next):
		p.strategy.pause(wanted, &next)
		step = Paused
	case next.Expired && (ours || record.YieldsTo != ""):
		step = Expired
	case !next.Expired && (ours || record.YieldsTo == ""):
		step = Yielded
	}
	if ours && !isHeld(next) {
		p.strategy.resume(wanted, record)
	}
	encoded, _ := json.Marshal(next) // Every field of a Pause can be encoded.
	setAnnotation(wanted, v1alpha1.AnnotationPause, string(encoded))
	return wanted, step
}

// isHeld reports whether a target with this record should be paused.
func isHeld(record v1alpha1.Pause) bool { return !record.Expired && record.YieldsTo == "" }

func (p *Platform) isExempt(target *unstructured.Unstructured) bool {
	return target.GetAnnotations()[v1alpha1.AnnotationNeverPause] == "true" || slices.Contains(p.exempt, client.ObjectKeyFromObject(target))
}

// Lift returns a copy of the target without healthgate's pause and record. A MachineSet's pause may be recorded only
// on its owner, so s.Objects must still carry the records that they were read with.
func (s Scope) Lift(target *unstructured.Unstructured) *unstructured.Unstructured {
	lifted, _ := Plan{Scope: s}.Apply(target, nil)
	return lifted
}

// inherited returns the record of a target's owner, if the target was made from its template during the pause.
func (p Plan) inherited(target *unstructured.Unstructured) (v1alpha1.Pause, bool) {
	if owner := p.ownerOf(target); owner != nil {
		created := target.GetCreationTimestamp()
		if record, found := RecordOn(owner); found && isHeld(record) && (created.IsZero() || record.Since.Before(&created)) {
			return record, true
		}
	}
	return v1alpha1.Pause{}, false
}

// ownerOf returns the target that owns this one, or nil.
func (s Scope) ownerOf(target *unstructured.Unstructured) *unstructured.Unstructured {
	for _, obj := range s.Objects {
		if slices.ContainsFunc(target.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == obj.GetUID() }) {
			return obj
		}
	}
	return nil
}

// MayBeHeld reports whether an object's metadata shows a trace of a pause by healthgate.
func MayBeHeld(obj metav1.Object) bool {
	_, recorded := RecordOn(obj)
	return recorded || obj.GetAnnotations()[pausedAnnotation] == ourValue
}

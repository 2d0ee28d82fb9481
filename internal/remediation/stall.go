package remediation

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/internal/kinds"
)

const (
	defaultMaxStall = 30 * time.Minute
	// startLag is how much earlier than its pause an upgrade may have begun to act on machines.
	startLag = time.Minute
)

// downMachine is a machine that is not healthy and is not being deleted. Every platform's rollout waits for such
// machines, and only remediation replaces one that does not come back.
type downMachine struct {
	metav1.ObjectMeta
	since time.Time
	// broken is set if the platform shows that this is no reboot by the upgrade.
	broken bool
}

// mayBeRebooting reports whether the upgrade may have taken the machine down, and may still bring it back.
func (p Plan) mayBeRebooting(m downMachine) bool {
	return !m.broken && m.since.After(p.pause.Since.Add(-startLag)) && p.now.Sub(m.since) < p.maxStall
}

// stalledBy names a machine that the upgrade waits for and that only the target would replace, or returns "". Resuming
// a target exposes all of its machines, so none is named while another may be rebooting. The upgrade is then still
// moving.
func (p Plan) stalledBy(target *unstructured.Unstructured) string {
	selector := p.selectorOf(target)
	var names []string
	for _, machine := range p.down {
		if !selector.Matches(labels.Set(machine.Labels)) {
			continue
		}
		if p.mayBeRebooting(machine) {
			return ""
		}
		names = append(names, machine.Name)
	}
	if len(names) == 0 {
		return ""
	}
	return slices.Min(names)
}

// selectorOf gives a MachineSet the selector of its MachineDeployment. machine-controller-manager copies the pause
// from one to the other, and would undo a decision that differs.
func (s Scope) selectorOf(target *unstructured.Unstructured) labels.Selector {
	if owner := s.ownerOf(target); owner != nil {
		target = owner
	}
	var selecting struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}
	if kinds.Unmarshal(target, &selecting) == nil {
		if selector, err := metav1.LabelSelectorAsSelector(selecting.Spec.Selector); err == nil {
			return selector
		}
	}
	// The platform cannot read this selector either, so the target replaces no machine.
	return labels.Nothing()
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/status"
)

type statusRow struct {
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	State     health.State `json:"state"`
	Since     time.Time    `json:"since,omitzero"`
	// Held is set if a restart that repairs nothing, or a Shoot's minor upgrade, would be denied.
	Held bool   `json:"held"`
	Why  string `json:"why"`
	// PausedUntil is set on a health check of machines while it is paused.
	PausedUntil time.Time `json:"pausedUntil,omitzero"`
	// Conditions are there when one object is shown.
	Conditions []statusNode `json:"conditions,omitempty"`
}

// hold replaces the explanation with the gate's, if that would deny.
func (r *statusRow) hold(verdict gate.Verdict) {
	if r.Held = !verdict.Allowed(); r.Held {
		r.Why = strings.Join(verdict.Lines(gate.Deny), " ")
	} else if r.State == health.Healthy {
		r.Why = ""
	}
}

var states = []health.State{health.Healthy, health.Progressing, health.Suspended, health.Unhealthy, health.Unknown}

func (c *statusCommand) managedResourceRow(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) statusRow {
	// Gardener's own conditions stand in where the server has written nothing, or nothing that explains the state.
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(mr) // It has just been decoded from JSON.
	obj := &unstructured.Unstructured{Object: content}
	obj.SetGroupVersionKind(kinds.ManagedResource)
	own := health.Of(obj, c.now)
	row := statusRow{Kind: obj.GetKind(), Namespace: mr.Namespace, Name: mr.Name, State: own.State, Since: own.Since, Why: own.Message}

	if i := slices.IndexFunc(states, func(s health.State) bool { return status.Annotation(s) == mr.Annotations[v1alpha1.AnnotationHealth] }); i >= 0 {
		row.State = states[i]
	}
	for _, condition := range gate.OwnConditions(mr.Status.Conditions) {
		if state := stateOf(condition); state != health.Healthy && (state == row.State || row.State == health.Suspended) {
			row.Since, row.Why = condition.LastTransitionTime.Time, condition.Message
			break
		}
	}
	row.hold(c.gate.JudgeRestart(ctx, mr))
	return row
}

func (c *statusCommand) shootRow(ctx context.Context, shoot *gardencorev1beta1.Shoot) statusRow {
	own := health.Shoot(shoot)
	row := statusRow{Kind: kinds.Shoot.Kind, Namespace: shoot.Namespace, Name: shoot.Name, State: own.State, Since: own.Since, Why: own.Message}
	var verdict gate.Verdict
	if health.FindCondition(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeAllowed).Status != gardencorev1beta1.ConditionTrue {
		verdict = c.gate.JudgeUpgrade(ctx, shoot)
	}
	row.hold(verdict)
	return row
}

func stateOf(c gardencorev1beta1.Condition) health.State {
	return health.Result{Status: c.Status, Reason: strings.TrimPrefix(c.Reason, v1alpha1.ReasonPrefix)}.State()
}

package policy

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
)

// customHealth holds a kind's expressions in the order in which they are tried.
type customHealth []customState

type customState struct {
	predicate
	name   string
	state  health.State
	reason string
}

func (c *compiler) customHealth(path *field.Path, spec v1alpha1.CustomHealth) customHealth {
	if gvk := c.kind(path, spec.APIVersion, spec.Kind); hasFixedAssessment(gvk.GroupKind()) {
		c.invalid(path.Child("kind"), spec.Kind, "healthgate has its own assessment of this kind")
	}
	c.require(path.Child("current"), spec.Current)
	state := func(name, expression string, state health.State, reason string) customState {
		return customState{c.predicate(path.Child(name), customHealthEnv, expression), name, state, reason}
	}
	return customHealth{
		state("inProgress", spec.InProgress, health.Progressing, "InProgress"),
		state("failed", spec.Failed, health.Unhealthy, "Failed"),
		state("current", spec.Current, health.Healthy, "Current"),
	}
}

// hasFixedAssessment reports whether custom health may not replace healthgate's assessment. It must not come to cover
// more kinds, or a stored policy would no longer compile.
func hasFixedAssessment(kind schema.GroupKind) bool {
	switch kind.Group {
	case "cert-manager.io", kinds.ManagedResource.Group:
		return health.IsBuiltIn(kind)
	case kinds.Shoot.Group:
		return kind.Kind == kinds.Shoot.Kind || kind.Kind == "Seed"
	default:
		return health.IsBuiltIn(kind) && kinds.IsBuiltInGroup(kind.Group) && kind.Kind != "ReplicationController"
	}
}

// HasCustomHealth reports whether the policy has expressions for the kind.
func (p *Policy) HasCustomHealth(gvk schema.GroupVersionKind) bool { return p.custom[gvk] != nil }

// Assess is health.Of with the policy's customHealth.
func (p *Policy) Assess(obj *unstructured.Unstructured, now time.Time) health.Status {
	states := p.custom[obj.GroupVersionKind()]
	if states == nil || obj.GetDeletionTimestamp() != nil {
		return health.Of(obj, now)
	}
	if observed, ok, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration"); ok && observed < obj.GetGeneration() {
		return health.Status{State: health.Progressing, Reason: "NotObserved", Message: fmt.Sprintf("its controller has not yet seen generation %d", obj.GetGeneration())}
	}

	vars := variables{"object": obj.Object}
	for _, name := range []string{"metadata", "spec", "status"} {
		if vars[name] = obj.Object[name]; vars[name] == nil {
			vars[name] = variables{} // So that has(status.x) works before there is a status.
		}
	}
	for _, s := range states {
		switch holds, err := s.holds(context.Background(), vars); {
		case err != nil:
			return health.Status{State: health.Unknown, Reason: "ExpressionFailed", Message: fmt.Sprintf("the policy's expression %q cannot be evaluated: %v", s.name, err)}
		case holds:
			return health.Status{State: s.state, Reason: s.reason, Message: fmt.Sprintf("the policy's expression %q is true", s.name)}
		}
	}
	return health.Status{State: health.Progressing, Reason: "InProgress", Message: "none of the policy's expressions is true"}
}

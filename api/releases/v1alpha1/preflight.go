package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// PreflightReport holds what a seed has found in its shoots.
type PreflightReport struct {
	// PeriodSeconds is how often the seed checks a shoot.
	PeriodSeconds int32 `json:"periodSeconds"`
	// +optional
	// +listType=atomic
	Shoots []PreflightResult `json:"shoots,omitempty"`
	// Omitted counts the shoots that are left out for lack of room.
	// +optional
	Omitted int32 `json:"omitted,omitempty"`
}

// PreflightResult is the outcome of one shoot's last check.
type PreflightResult struct {
	// Shoot is a hash of the Shoot's namespace and name.
	Shoot string `json:"shoot"`
	// To is the Kubernetes 1.x to which an upgrade was checked.
	// +optional
	To int32 `json:"to,omitempty"`
	// Unknown says why there is no current result.
	// +optional
	Unknown string `json:"unknown,omitempty"`
	// +optional
	// +listType=atomic
	Risks []UpgradeRisk `json:"risks,omitempty"`
	// Placements let the garden tell whether pods would still fit once an update has changed the worker pools.
	// +optional
	// +listType=atomic
	Placements []Placement `json:"placements,omitempty"`
	// Abridged is set if risks are left out or shortened for lack of room.
	// +optional
	Abridged bool `json:"abridged,omitempty"`
	// PlacementsAbridged is set if placements are left out. That matters only to an update that changes the worker pools.
	// +optional
	PlacementsAbridged bool `json:"placementsAbridged,omitempty"`
	// Dates are for the seed's next leader, so that it starts no hold anew.
	// +optional
	// +listType=atomic
	Dates []RuleDates `json:"dates,omitempty"`
}

// RuleDates says when a rule has had proven risks in a shoot.
type RuleDates struct {
	Rule  v1alpha1.RuleID `json:"rule"`
	Since metav1.Time     `json:"since"`
	// Until is when a check first found none. If they return within a day, Since still counts.
	// +optional
	Until metav1.Time `json:"until,omitzero"`
}

// UpgradeRisk is one thing that an upgrade would break.
type UpgradeRisk struct {
	Rule v1alpha1.RuleID `json:"rule"`
	// Object is Kind/namespace/name.
	// +optional
	Object string `json:"object,omitempty"`
	// +optional
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	// Minor is the Kubernetes 1.x with which it breaks. Without one, it breaks when nodes are drained.
	// +optional
	Minor int32 `json:"minor,omitempty"`
	// OnNodes is set if Minor is the version of the nodes, and not that of the control plane.
	// +optional
	OnNodes bool `json:"onNodes,omitempty"`
	// Pools are the worker pools whose nodes it concerns. None stands for all.
	// +optional
	// +listType=atomic
	Pools []string `json:"pools,omitempty"`
	// Unproven is set if it must not deny.
	// +optional
	Unproven bool `json:"unproven,omitempty"`
	// Unchecked is set if it only says that something could not be read.
	// +optional
	Unchecked bool `json:"unchecked,omitempty"`
	// Since is when its rule began to have proven risks. maxHold counts from then.
	// +optional
	Since metav1.Time `json:"since,omitzero"`
}

// Placement is what the pods of one or more workloads ask of a node.
type Placement struct {
	// Workload is the first of them, as Kind/namespace/name.
	Workload string `json:"workload"`
	// Selectors are label selectors, of which a node must match one. None stands for any node.
	// +optional
	// +listType=atomic
	Selectors []string `json:"selectors,omitempty"`
	// +optional
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

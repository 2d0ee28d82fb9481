package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// AnnotationRollout holds a Rollout as JSON.
	AnnotationRollout = "healthgate.dev/rollout"
	// AnnotationHistory on a ManagedResource lists its last rollouts. Read it with "kubectl healthgate history -o json".
	AnnotationHistory = "healthgate.dev/history"
	// AnnotationHealth holds the object's health state in lower case.
	AnnotationHealth = "healthgate.dev/health"
	// AnnotationSeedConditions on a Shoot lists, with commas, the condition types that were copied from its Seed.
	AnnotationSeedConditions = "healthgate.dev/seed-conditions"
	// AnnotationControlPlaneDownSince on a Shoot holds the RFC 3339 time at which its control plane went down.
	AnnotationControlPlaneDownSince = "healthgate.dev/control-plane-down-since"
	// AnnotationConstrainedSince on a Shoot holds the RFC 3339 time from which one of Gardener's own constraints has
	// spoken against an upgrade.
	AnnotationConstrainedSince = "healthgate.dev/constrained-since"
	// AnnotationWaitingSince on a Shoot holds the RFC 3339 time from which the stages have denied each of its maintenances.
	AnnotationWaitingSince = "healthgate.dev/waiting-since"
	// AnnotationRetried on a Shoot records, as JSON, healthgate's retries since its last successful operation.
	AnnotationRetried = "healthgate.dev/retried"
	// AnnotationOverrideUntil holds the RFC 3339 time until which every rule only warns about this object.
	AnnotationOverrideUntil = "healthgate.dev/override-until"
	// AnnotationOverrideReason says why. An override without it does not count.
	AnnotationOverrideReason = "healthgate.dev/override-reason"
	// AnnotationOverrideBy records, as JSON, who last changed the override. The webhook writes it, and undoes any edit.
	AnnotationOverrideBy = "healthgate.dev/override-by"
	// AnnotationRotate on the certificate Secret asks for a new "serving" certificate or a new "ca". The server removes it.
	AnnotationRotate = "healthgate.dev/rotate"
	// AnnotationCAAdded on a webhook configuration holds the RFC 3339 time at which its bundle last gained a CA.
	AnnotationCAAdded = "healthgate.dev/ca-added"
	// LabelMode on a Namespace holds a Mode, which can only soften the policy's.
	LabelMode = "healthgate.dev/mode"

	// MaxOverride is how far ahead an override may end.
	MaxOverride = 24 * time.Hour
)

// Rollout records the last admitted rollout of a ManagedResource or Shoot.
type Rollout struct {
	// At is when it was admitted.
	At metav1.Time `json:"at"`
	// Before is the object's health state at that time.
	Before string `json:"before"`
	// Generation is the object's generation before it.
	Generation int64 `json:"generation,omitempty"`
	// Brought lists the images, versions and changes of configuration that it introduced.
	Brought []Release `json:"brought,omitempty"`
	// Omitted counts those for which Brought had no room.
	Omitted int `json:"omitted,omitempty"`
	// Left lists those to which a return is a rollback.
	Left []Release `json:"left,omitempty"`
	// Upgraded lists the Kubernetes versions that it replaced. They are only shown, since there is no way back to them.
	Upgraded []Release `json:"upgraded,omitempty"`
	// Earlier holds all else that the object has left in the last 24 hours, and to which a return is a rollback too.
	Earlier []Earlier `json:"earlier,omitempty"`
	// Rolled names the workloads (Kind/namespace/name) or worker pools that were rolled since the object was last
	// healthy. Changing one of them counts as a repair. RolledUnknown stands for all of them.
	Rolled []string `json:"rolled,omitempty"`
	// Passed is the resourceVersion that the rollout replaced, if no rule had a finding. It tells the API server to skip
	// the validating webhook for that one request, and means nothing once it is stored.
	Passed string `json:"passed,omitempty"`
	// Signature proves that the webhook wrote At, Before, Generation and Brought for this object. Without it, the stamp
	// is no evidence on releases.
	Signature string `json:"signature,omitempty"`
}

// Earlier is what an object ran until some time.
type Earlier struct {
	Until metav1.Time `json:"until"`
	// Digests stand for pod templates, pools and releases. RolledUnknown stands for any.
	Digests []string `json:"digests"`
}

// RolledUnknown means that healthgate could not tell what a rollout changed.
const RolledUnknown = "*"

// Release is an image, version or change of configuration that a rollout gave to one part of an object.
type Release struct {
	// To is a workload or a worker pool, named as in Rollout.Rolled. It is empty for a Shoot's control plane.
	To string `json:"to,omitempty"`
	// Image is a container image, or a machine image as name:version.
	Image string `json:"image,omitempty"`
	// Kubernetes is a Kubernetes version.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Configuration is the hash of a change to a pod template, or to the ConfigMaps that it uses, and Fields lists the
	// paths that it touches.
	Configuration string `json:"configuration,omitempty"`
	Fields        string `json:"fields,omitempty"`
	// As is the workload's name without its pool, version and random suffix, if that differs from the one in To.
	As string `json:"as,omitempty"`
}

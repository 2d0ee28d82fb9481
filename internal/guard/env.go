package guard

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/managedresources"
)

// Env is all that a verdict or a status depends on besides the object. The webhooks, the reconcilers and the command
// line differ only in the Env that they pass.
type Env struct {
	Cluster Cluster
	Policy  *policy.Policy
	Now     time.Time

	// Own is the ManagedResource that deploys healthgate, if any. It is never judged.
	Own types.NamespacedName
	// Admissions, Documents and Signer belong to one replica of the server, and are nil elsewhere.
	Admissions *releases.Admissions
	Documents  *managedresources.Cache
	Signer     *rollout.Signer
	// Replaced holds the stored versions of the Secrets that the update writes, and nil for one that it creates. Cluster
	// has them as they will be.
	Replaced map[types.NamespacedName]*corev1.Secret
	// User has sent the request. It is empty outside a review.
	User string
	// WhatIf is set for an update that nobody has made. Its findings go into a condition, so they hold no running clock.
	WhatIf bool
	// OtherPolicy is set if Policy is not the cluster's, so that a verdict which the server has written says nothing.
	OtherPolicy bool
}

// Gate returns the part that turns findings into a verdict.
func (e *Env) Gate() gate.Gate {
	return gate.Gate{Policy: e.Policy, Now: e.Now, NamespaceLabels: e.Cluster.NamespaceLabels}
}

// editsInPlace reports whether the update changes a Secret that exists.
func (e *Env) editsInPlace() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(e.Replaced)), func(stored *corev1.Secret) bool { return stored != nil })
}

// PastGrace reports whether a fault that began at since has lasted long enough to hold an update. One without a date
// never has.
func (e *Env) PastGrace(since time.Time) bool {
	return !since.IsZero() && e.Now.Sub(since) > e.Policy.GracePeriod.Duration
}

// Age says how long ago something began, as in "30m".
func (e *Env) Age(since time.Time) string { return duration.HumanDuration(e.Now.Sub(since)) }

// Lasting completes "has been False", as in "for 30m".
func (e *Env) Lasting(since time.Time) string {
	if e.WhatIf {
		return "since " + since.UTC().Format(time.RFC3339)
	}
	return "for " + e.Age(since)
}

// ThisUpdate starts a finding's sentence with a verb, of which it takes two forms such as "brings" and "bring".
func (e *Env) ThisUpdate(does, wouldDo string) string {
	if e.WhatIf {
		return "an update would " + wouldDo
	}
	return "this update " + does
}

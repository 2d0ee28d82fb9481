// Package guard says what healthgate must know about a kind in order to guard it. Each kind has a package below this
// one that exports it as one value, and the package registry lists them for the webhooks, the reconcilers, the metrics,
// the command line and uninstall.
package guard

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cause"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/status"
)

// Observed is a kind on whose objects healthgate keeps conditions. Its functions, and those of a Kind, take objects of
// the Go type that New returns.
type Observed struct {
	GVK  schema.GroupVersionKind
	Role roles.Role
	// Controller names its reconciler in logs and metrics.
	Controller string
	New        func() client.Object
	NewList    func() client.ObjectList

	// Refresh computes what must be written to bring the object's conditions and annotations up to date. It may change
	// the object.
	Refresh func(context.Context, *Env, client.Object) (Refresh, error)
	// RemoveOwn computes what must be written to take them away again.
	RemoveOwn func(status.Stored) status.Patches

	// Strip reduces an object to the fields that the cache keeps.
	Strip func(client.Object)
	// Indexes are added to the cache, for Watches to use.
	Indexes map[string]client.IndexerFunc
	// Watches are the other kinds on which an object's conditions depend.
	Watches []Watch
	// OnSeed lists the objects whose conditions depend on a seed's pre-flight results. It may be nil.
	OnSeed func(ctx context.Context, cache client.Reader, seed string) ([]client.ObjectKey, error)
	// TakesChecks is set if the policy's checks can attach to the kind.
	TakesChecks bool
}

// Refresh is what a reconciler must do for one object.
type Refresh struct {
	status.Patches
	// Activity decides how long the patches must wait, so that they do not race the object's own controller.
	Activity Activity
	// Recheck is when time alone will change the result, or zero.
	Recheck time.Time
	// Idle is set if only an event or Recheck can change the result, so that the object needs no resync in each period.
	Idle bool
}

// Watch maps an object of another kind to the objects that need a refresh when it changes.
type Watch struct {
	GVK      schema.GroupVersionKind
	Affected func(ctx context.Context, cache client.Reader, changed client.Object) ([]client.ObjectKey, error)
}

// WatchedKinds are the kinds whose health is watched in the seed. Other workloads, and all in shoots, are read at each
// resync.
var WatchedKinds = []schema.GroupVersionKind{
	kinds.CronJob.WithVersion("v1"), kinds.DaemonSet.WithVersion("v1"), kinds.Deployment.WithVersion("v1"),
	kinds.Job.WithVersion("v1"), kinds.StatefulSet.WithVersion("v1"), kinds.ManagedResource,
}

// Kind is a kind whose updates healthgate judges.
type Kind struct {
	Observed
	// Resource is its plural, as in a URL.
	Resource string

	Rules []gate.RuleInfo
	// JudgesCreation is set if the rules may deny a new object too. If not, it can only get warnings.
	JudgesCreation bool
	// Read returns an update as the rules see it, or nil if it cannot start a rollout. old is nil for a creation.
	Read func(ctx context.Context, env *Env, old, updated client.Object) Update
	// Revise returns the object's history with an update added, or nil if that starts no rollout. It takes what Read
	// and Stamp have returned, or nil for both if they have failed. Revise is nil if the kind keeps no history.
	Revise func(ctx context.Context, env *Env, old, updated client.Object, read Update, stamp *v1alpha1.Rollout) *history.Record

	// MatchObjects excludes the objects that are never judged. own is the ManagedResource that deploys healthgate.
	MatchObjects func(own types.NamespacedName) []match.Condition
	// FailsOpenIn lists the namespaces in which a dead healthgate must not refuse updates, even if it fails closed.
	FailsOpenIn []string
	// MatchRollout is a CEL expression that is true for every request that may start a rollout.
	MatchRollout string
	// MatchStatus picks the status writes that need InjectStatus.
	MatchStatus []match.Condition
	// InjectStatus returns the patch that adds healthgate's conditions to another writer's status. It may change the
	// stored object. hasStatus says whether the request has the field "status".
	InjectStatus func(ctx context.Context, env *Env, stored, submitted client.Object, hasStatus bool) status.Patch

	// Member describes an object as evidence on releases, and Observe tells how it does on those that it has taken.
	// The questions of one call are about the same workload.
	Member  func(context.Context, *Env, client.Object) releases.Member
	Observe func(context.Context, *Env, client.Object, []releases.Question) []releases.Observation
	// HasRelease reports whether a release is one for objects of this kind.
	HasRelease func(v1alpha1.ReleaseID) bool

	// Summarize tells how an object does by what the server has written, and so seldom reads anything.
	Summarize func(context.Context, *Env, client.Object) Summary
	// Explain computes the object's status anew and puts it into the object. Its report has every condition that bears
	// on the state.
	Explain func(context.Context, *Env, client.Object) status.Report
	// Causes looks behind whatever is failing or under way, the worst first. workload is Kind/name, or empty for all. It
	// is for the command line only, since it reads Events and passes on their text.
	Causes func(ctx context.Context, env *Env, obj client.Object, workload string) []cause.Cause
	// Written returns the conditions that the server has put on the object.
	Written func(client.Object) []gardencorev1beta1.Condition
}

// Summary is an object's health, and the verdict that a typical update of it would get.
type Summary struct {
	health.Status
	WhatIf gate.Verdict
	// Version, Seed and ControlPlane are set for a Shoot. The last is its namespace in the seed.
	Version, Seed, ControlPlane string
	// NextMinor is set for a Shoot too.
	NextMinor *NextMinor
}

// NextMinor says whether a Shoot can take the next minor version of Kubernetes now, and if not, the first reason.
type NextMinor struct {
	Version string `json:"version"`
	Ready   Answer `json:"ready"`
	Why     string `json:"why"`
	// Inspected is set if the pre-flight checks are switched on for it.
	Inspected bool `json:"inspected"`
}

// Answer is yes, no or unknown.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

// Package policy turns a HealthGatePolicy into something that can run.
package policy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
)

// Modes lists the modes from the strictest to the softest.
var Modes = []v1alpha1.Mode{v1alpha1.ModeEnforce, v1alpha1.ModeWarn, v1alpha1.ModeAudit, v1alpha1.ModeOff}

// Policy is a spec with its defaults filled in and its expressions compiled. It does not change.
type Policy struct {
	v1alpha1.PolicySpec
	// Records is the evidence on releases: that of the Release objects, and what the policy's status has besides.
	Records []v1alpha1.ReleaseRecord
	// Versions says how far each version has come through the stages.
	Versions []v1alpha1.StagedVersion
	// Garden is what the garden's policy sets for this seed.
	Garden v1alpha1.GardenSettings

	checks []check
	custom map[schema.GroupVersionKind]customHealth
}

// Compile returns the policy, or every error in the spec. It does not check rule IDs. It repeats the checks of the
// CRD's schema, because no API server has validated a policy from a file.
func Compile(spec v1alpha1.PolicySpec) (*Policy, field.ErrorList) {
	p := &Policy{PolicySpec: *spec.DeepCopy(), custom: map[schema.GroupVersionKind]customHealth{}}
	p.Default()
	path := field.NewPath("spec")
	c := &compiler{}

	oneOf(c, path.Child("mode"), p.Mode, Modes)
	for _, id := range slices.Sorted(maps.Keys(p.Rules)) {
		oneOf(c, path.Child("rules").Key(string(id)), p.Rules[id], Modes)
	}
	c.atLeast(path.Child("gracePeriod"), p.GracePeriod.Duration, 0)
	c.atLeast(path.Child("maxHold"), p.MaxHold.Duration, 0)
	c.atLeast(path.Child("syncPeriod"), p.SyncPeriod.Duration, time.Second)
	c.atLeast(path.Child("remediation", "maxPause"), p.Remediation.MaxPause.Duration, time.Second)
	c.atLeast(path.Child("preflight", "period"), p.Preflight.Period.Duration, 5*time.Second)
	c.atLeast(path.Child("releases", "watchFor"), p.Releases.WatchFor.Duration, 0)
	c.upTo(path.Child("releases", "minBroken"), p.Releases.MinBroken, 50)
	c.upTo(path.Child("releases", "maxUnproven"), p.Releases.MaxUnproven, 50)
	for i, block := range ptr.Deref(p.Releases.Blocked, nil) {
		at := path.Child("releases", "blocked").Index(i)
		if c.require(at.Child("reason"), block.Reason); (block.Image == "") == (block.Kubernetes == "") {
			c.errs = append(c.errs, field.Required(at, "set either image or kubernetes"))
		}
	}
	c.stages(path.Child("releases"), p.Releases)

	for i, spec := range p.Checks {
		p.checks = append(p.checks, c.check(path.Child("checks").Index(i), spec))
	}
	for i, spec := range p.CustomHealth {
		at, gvk := path.Child("customHealth").Index(i), schema.FromAPIVersionAndKind(spec.APIVersion, spec.Kind)
		if _, taken := p.custom[gvk]; taken {
			c.errs = append(c.errs, field.Duplicate(at.Child("kind"), spec.Kind))
		}
		p.custom[gvk] = c.customHealth(at, spec)
	}
	if len(c.errs) > 0 {
		return nil, c.errs
	}
	return p, nil
}

// InForce returns the policy to follow: the spec, or if that does not compile the last one that did, or failing that
// the spec without its expressions and stages. A spec with the mode "off" is never replaced by the last valid one, so a
// broken expression cannot keep healthgate on. stored may be nil.
func InForce(stored *v1alpha1.HealthGatePolicy) *Policy {
	candidates := []v1alpha1.PolicySpec{}
	var status v1alpha1.PolicyStatus
	if stored != nil {
		status = stored.Status
		bare := stored.Spec
		bare.Checks, bare.CustomHealth, bare.Releases.Stages = nil, nil, nil
		candidates = append(candidates, stored.Spec)
		if last := stored.Status.LastValid; last != nil && stored.Spec.Mode != v1alpha1.ModeOff {
			candidates = append(candidates, *last)
		}
		candidates = append(candidates, bare)
	}
	for _, spec := range candidates {
		if p, errs := Compile(spec); errs == nil {
			p.Records, p.Versions, p.Garden = status.Releases, status.Versions, status.Garden
			return p
		}
	}
	defaults, _ := Compile(v1alpha1.PolicySpec{})
	return defaults
}

// ReadsMore reports whether the policy makes an object's conditions depend on data that the built-in rules do not read.
// A precondition may read any field of the object or its Cluster, and custom health may cover built-in kinds that run
// no pods.
func (p *Policy) ReadsMore(kind string, obj client.Object) bool {
	for gvk := range p.custom {
		if kind == kinds.ManagedResource.Kind && kinds.IsBuiltInGroup(gvk.Group) {
			return true
		}
	}
	return slices.ContainsFunc(p.ChecksOf(kind, obj), func(c Attached) bool { return c.Precondition != nil })
}

// compiler gathers errors, so that a user sees them all at once.
type compiler struct {
	errs field.ErrorList
}

func (c *compiler) invalid(path *field.Path, value, detail string) {
	c.errs = append(c.errs, field.Invalid(path, value, detail))
}

func (c *compiler) require(path *field.Path, value string) {
	if value == "" {
		c.errs = append(c.errs, field.Required(path, ""))
	}
}

func (c *compiler) atLeast(path *field.Path, value, least time.Duration) {
	if value < least {
		c.invalid(path, value.String(), "must be at least "+least.String())
	}
}

func (c *compiler) upTo(path *field.Path, value, most int32) {
	if value < 0 || value > most {
		c.errs = append(c.errs, field.Invalid(path, value, fmt.Sprintf("must not be negative or above %d", most)))
	}
}

func oneOf[T ~string](c *compiler, path *field.Path, value T, valid []T) {
	if !slices.Contains(valid, value) {
		c.errs = append(c.errs, field.NotSupported(path, string(value), valid))
	}
}

func (c *compiler) kind(path *field.Path, apiVersion, kind string) schema.GroupVersionKind {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	if gvk.Version == "" {
		c.invalid(path.Child("apiVersion"), apiVersion, "must be of the form group/version, or v1")
	}
	c.require(path.Child("kind"), kind)
	return gvk
}

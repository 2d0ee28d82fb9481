package shoot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/stages"
	"github.com/healthgate/healthgate/internal/status"
)

// whatIfUpgraded gives the verdict that raising the Shoot's Kubernetes version to the next minor would get.
func whatIfUpgraded(ctx context.Context, env *guard.Env, shoot *gardencorev1beta1.Shoot) gate.Verdict {
	version, err := semver.NewVersion(shoot.Spec.Kubernetes.Version)
	if err != nil || env.Policy.Mode == v1alpha1.ModeOff || shoot.DeletionTimestamp != nil {
		return gate.Verdict{}
	}
	upgraded, whatIf := *shoot, *env
	upgraded.Spec.Kubernetes.Version, whatIf.WhatIf = upgradeTarget(ctx, env, shoot, fmt.Sprintf("%d.%d", version.Major(), version.Minor()+1)), true
	return newUpdate(&whatIf, shoot, &upgraded).Judge(ctx)
}

// upgradeTarget returns the patch version that Gardener picks for a minor: the cloud profile's latest supported one.
// If it has none, the latest that it offers must do. That matters only for a minor of which a release is on record, in the
// stages or perhaps blocked, so for any other the minor itself is returned.
func upgradeTarget(ctx context.Context, env *guard.Env, shoot *gardencorev1beta1.Shoot, minor string) string {
	inMinor := func(version string) bool { return strings.HasPrefix(version, minor+".") }
	var recorded, supported, others []string
	for _, record := range env.Policy.Records {
		if record.Provider == shoot.Spec.Provider.Type && inMinor(record.Kubernetes) {
			recorded = append(recorded, record.Kubernetes)
		}
	}
	for _, version := range env.Policy.Versions {
		if version.Provider == shoot.Spec.Provider.Type && inMinor(version.Kubernetes) && stages.IsUnderWay(env.Policy, version, env.Now) {
			recorded = append(recorded, version.Kubernetes)
		}
	}
	if len(recorded) == 0 && !slices.ContainsFunc(releases.Blocks(env.Policy.Releases), func(b v1alpha1.Block) bool { return b.Kubernetes != "" }) {
		return minor
	}
	// Without a profile the records must do. If it cannot be read, the exemption for forced updates says so.
	if profile, _ := env.Cluster.CloudProfile(ctx, shoot); profile != nil {
		for _, v := range profile.Kubernetes.Versions {
			switch {
			case !inMinor(v.Version), !offered(profile.Kubernetes.Versions, v.Version, env.Now):
			case classificationOf(v, env.Now) == gardencorev1beta1.ClassificationSupported:
				supported = append(supported, v.Version)
			default:
				others = append(others, v.Version)
			}
		}
	}
	return cmp.Or(latest(supported), latest(others), latest(recorded), minor)
}

func latest(versions []string) (found string) {
	highest := &semver.Version{}
	for _, version := range versions {
		if parsed, err := semver.NewVersion(version); err == nil && parsed.GreaterThan(highest) {
			found, highest = version, parsed
		}
	}
	return found
}

// nextChange returns when time alone may change that verdict, by ending an override, a grace period or a hold, or zero.
func nextChange(env *guard.Env, shoot *gardencorev1beta1.Shoot, found inspection) (next time.Time) {
	consider := func(at time.Time) {
		if !at.Before(env.Now) {
			next = status.Earliest(next, at)
		}
	}
	if until, err := time.Parse(time.RFC3339, shoot.Annotations[v1alpha1.AnnotationOverrideUntil]); err == nil {
		consider(until)
	}
	consider(controlPlaneDownSince(shoot).Add(env.Policy.MaxHold.Duration))
	failed, running := preflight.OperationOf(shoot)
	for _, risk := range slices.Concat(found.Risks, constraintRisks(shoot), failed, running) {
		consider(risk.Since.Add(env.Policy.MaxHold.Duration))
	}
	for _, c := range shoot.Status.Conditions {
		if c.Status == gardencorev1beta1.ConditionFalse {
			consider(c.LastTransitionTime.Add(env.Policy.GracePeriod.Duration))
		}
	}
	return next
}

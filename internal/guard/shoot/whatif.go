package shoot

import (
	"context"
	"fmt"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/status"
)

// whatIfUpgraded gives the verdict that raising the Shoot's Kubernetes version to the next minor would get.
func whatIfUpgraded(ctx context.Context, env *guard.Env, shoot *gardencorev1beta1.Shoot) gate.Verdict {
	version, err := semver.NewVersion(shoot.Spec.Kubernetes.Version)
	if err != nil || env.Policy.Mode == v1alpha1.ModeOff || shoot.DeletionTimestamp != nil {
		return gate.Verdict{}
	}
	upgraded, whatIf := *shoot, *env
	upgraded.Spec.Kubernetes.Version, whatIf.WhatIf = fmt.Sprintf("%d.%d", version.Major(), version.Minor()+1), true
	return newUpdate(&whatIf, shoot, &upgraded).Judge(ctx)
}

// nextChange returns when time alone may change that verdict, by ending an override or a grace period, or zero.
func nextChange(env *guard.Env, shoot *gardencorev1beta1.Shoot) (next time.Time) {
	consider := func(at time.Time) {
		if !at.Before(env.Now) {
			next = status.Earliest(next, at)
		}
	}
	if until, err := time.Parse(time.RFC3339, shoot.Annotations[v1alpha1.AnnotationOverrideUntil]); err == nil {
		consider(until)
	}
	for _, c := range shoot.Status.Conditions {
		if c.Status == gardencorev1beta1.ConditionFalse {
			consider(c.LastTransitionTime.Add(env.Policy.GracePeriod.Duration))
		}
	}
	return next
}

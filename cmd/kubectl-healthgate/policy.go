package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/lookup"
	"github.com/healthgate/healthgate/internal/snapshot"
)

var policyKind = v1alpha1.GroupVersion.WithKind("HealthGatePolicy")

func (c *checkCommand) loadPolicy(ctx context.Context, stored client.Reader) (v1alpha1.PolicySpec, error) {
	if c.policy == "" {
		policy, err := lookup.Policy(ctx, stored)
		if apierrors.IsForbidden(err) {
			fmt.Fprintln(c.ErrOut, "note: you may not read the HealthGatePolicy, so the defaults apply")
			return policy, nil
		}
		return policy, err
	}
	objects, err := snapshot.Read([]string{c.policy}, c.In)
	if err != nil {
		return v1alpha1.PolicySpec{}, err
	}
	objects = slices.DeleteFunc(objects, func(obj snapshot.Object) bool { return obj.GroupVersionKind() != policyKind })
	if len(objects) != 1 {
		return v1alpha1.PolicySpec{}, fmt.Errorf("%s: there must be one HealthGatePolicy (%s), not %d", c.policy, v1alpha1.GroupVersion, len(objects))
	}
	return policyIn(objects[0])
}

// checkPolicies refuses a state that no API server would hold.
func checkPolicies(objects []snapshot.Object) error {
	for _, obj := range objects {
		if obj.GroupVersionKind() == policyKind {
			if _, err := policyIn(obj); err != nil {
				return err
			}
		}
	}
	return nil
}

func policyIn(obj snapshot.Object) (v1alpha1.PolicySpec, error) {
	var policy v1alpha1.HealthGatePolicy
	err := kinds.Unmarshal(obj.Unstructured, &policy)
	if err == nil {
		policy.Spec.Default()
		err = validatePolicy(policy.Spec)
	}
	if err != nil {
		return v1alpha1.PolicySpec{}, fmt.Errorf("%s: %w", obj.Origin, err)
	}
	return policy.Spec, nil
}

// validatePolicy checks for a file what the CRD's schema checks in a cluster.
func validatePolicy(spec v1alpha1.PolicySpec) error {
	if !slices.Contains(gate.Modes, spec.Mode) {
		return fmt.Errorf("spec.mode %q is not one of %q", spec.Mode, gate.Modes)
	}
	for _, id := range slices.Sorted(maps.Keys(spec.Rules)) {
		if !slices.Contains(gate.Rules(), id) {
			return fmt.Errorf("spec.rules: %q is not one of %q", id, gate.Rules())
		}
		if !slices.Contains(gate.Modes, spec.Rules[id]) {
			return fmt.Errorf("spec.rules.%s: %q is not one of %q", id, spec.Rules[id], gate.Modes)
		}
	}
	if spec.GracePeriod.Duration < 0 || spec.MaxHold.Duration < 0 {
		return errors.New("spec.gracePeriod and spec.maxHold must not be negative")
	}
	return nil
}

package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

var policyKind = v1alpha1.GroupVersion.WithKind("HealthGatePolicy")

// loadPolicy returns the policy in a file if one is named, else that of the cluster, which may be nil.
func (o *options) loadPolicy(ctx context.Context, file string, cluster client.Reader) (*policy.Policy, error) {
	switch {
	case file == "" && cluster == nil:
		return policy.InForce(nil), nil
	case file == "":
		current, err := o.currentPolicy(ctx, cluster)
		if apierrors.IsForbidden(err) {
			fmt.Fprintln(o.ErrOut, "note: you may not read the HealthGatePolicy, so the defaults apply")
			return policy.InForce(nil), nil
		}
		return current, err
	}
	objects, err := files.Read([]string{file}, o.In)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(obj files.Object) bool { return obj.GroupVersionKind() != policyKind })
	if len(objects) != 1 {
		return nil, fmt.Errorf("%s: there must be one HealthGatePolicy (%s), not %d", file, v1alpha1.GroupVersion, len(objects))
	}
	return policyIn(objects[0])
}

// currentPolicy returns the cluster's policy with the evidence on releases, as the server has it.
func (o *options) currentPolicy(ctx context.Context, cluster client.Reader) (*policy.Policy, error) {
	source := &policy.Source{Reader: cluster}
	if _, err := source.Current(ctx); err != nil {
		return nil, err
	}
	var list releasesv1alpha1.ReleaseList
	if err := cluster.List(ctx, &list); apierrors.IsForbidden(err) {
		fmt.Fprintln(o.ErrOut, "note: you may not list Releases, so only those in the policy's summary count")
	} else if err != nil && !lookup.IsAbsent(err) {
		return nil, err
	}
	for i := range list.Items {
		source.SetRecord(list.Items[i].Name, releases.RecordOf(&list.Items[i]))
	}
	return source.Current(ctx)
}

// checkPolicies refuses a state whose policy would not be in force.
func checkPolicies(objects []files.Object) error {
	for _, obj := range objects {
		if obj.GroupVersionKind() == policyKind {
			if _, err := policyIn(obj); err != nil {
				return err
			}
		}
	}
	return nil
}

func policyIn(obj files.Object) (*policy.Policy, error) {
	var stored v1alpha1.HealthGatePolicy
	if err := kinds.Unmarshal(obj.Unstructured, &stored); err != nil {
		return nil, fmt.Errorf("%s: %w", obj.Origin, err)
	}
	compiled, errs := policy.Compile(stored.Spec)
	for _, id := range slices.Sorted(maps.Keys(stored.Spec.Rules)) {
		if !slices.Contains(registry.RuleIDs(), id) {
			errs = append(errs, field.NotSupported(field.NewPath("spec", "rules"), string(id), registry.RuleIDs()))
		}
	}
	if len(errs) > 0 {
		return nil, fmt.Errorf("%s: %w", obj.Origin, errs.ToAggregate())
	}
	return compiled, nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	"github.com/healthgate/healthgate/internal/spelling"
	"github.com/healthgate/healthgate/internal/text"
)

// loadPolicy returns the policy in a file if one is named, else that of the cluster, which may be nil.
func (o *options) loadPolicy(ctx context.Context, file string, cluster client.Reader) (*policy.Policy, error) {
	switch {
	case file == "" && cluster == nil:
		return policy.InForce(nil), nil
	case file == "":
		current, err := o.currentPolicy(ctx, cluster)
		if apierrors.IsForbidden(err) {
			o.notef("you may not read the HealthGatePolicy, so the defaults apply")
			return policy.InForce(nil), nil
		}
		return current, err
	}
	objects, err := o.readObjects(file)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(obj files.Object) bool { return kindOf(obj) != files.PolicyKind.GroupKind() })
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
		o.notef("you may not list Releases, so only those in the policy's summary count")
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
		if kindOf(obj) != files.PolicyKind.GroupKind() {
			continue
		}
		if _, err := policyIn(obj); err != nil {
			return err
		}
		if obj.GetName() != v1alpha1.PolicyName {
			return obj.Errorf("metadata.name", "a cluster's HealthGatePolicy must be named %q", v1alpha1.PolicyName)
		}
	}
	return nil
}

// policyIn returns the policy, or each of its errors with its line.
func policyIn(obj files.Object) (*policy.Policy, error) {
	if gvk := obj.GroupVersionKind(); gvk != files.PolicyKind {
		return nil, obj.Errorf("apiVersion", "%s", spelling.KindSlip{Written: gvk, Meant: files.PolicyKind})
	}
	var stored v1alpha1.HealthGatePolicy
	if err := kinds.Unmarshal(obj.Unstructured, &stored); err != nil {
		return nil, obj.Errorf("", "%v", err)
	}
	compiled, invalid := policy.Compile(stored.Spec)
	for _, id := range slices.Sorted(maps.Keys(stored.Spec.Rules)) {
		if !slices.Contains(registry.RuleIDs(), id) {
			invalid = append(invalid, field.NotSupported(field.NewPath("spec", "rules").Key(string(id)), string(id), registry.RuleIDs()))
		}
	}
	var errs []error
	for _, err := range invalid {
		errs = append(errs, obj.Errorf(err.Field, "%s", text.OneLine(withLikelyValue(err))))
	}
	checkKind := func(path, apiVersion, kind string) {
		if slip, found := spelling.Kind(schema.FromAPIVersionAndKind(apiVersion, kind)); found && apiVersion != "" {
			errs = append(errs, obj.Errorf(path+"."+slip.Field(), "%s: %s", path, slip))
		}
	}
	for i, check := range stored.Spec.Checks {
		if check.Object != nil {
			checkKind(fmt.Sprintf("spec.checks[%d].object", i), check.Object.APIVersion, check.Object.Kind)
		}
	}
	for i, custom := range stored.Spec.CustomHealth {
		checkKind(fmt.Sprintf("spec.customHealth[%d]", i), custom.APIVersion, custom.Kind)
	}
	return compiled, errors.Join(errs...)
}

// supportedValue matches an entry of the list that field.NotSupported puts into its detail.
var supportedValue = regexp.MustCompile(`"([^"]+)"`)

// withLikelyValue renders an error. Of a list of supported values it gives only the one that was meant, if that can be told.
func withLikelyValue(err *field.Error) string {
	written, isText := err.BadValue.(string)
	if err.Type != field.ErrorTypeNotSupported || !isText {
		return err.Error()
	}
	var supported []string
	for _, match := range supportedValue.FindAllStringSubmatch(err.Detail, -1) {
		supported = append(supported, match[1])
	}
	if meant := spelling.Closest(written, supported); meant != "" {
		return fmt.Sprintf("%s: %s: %q; did you mean %q?", err.Field, err.Type, written, meant)
	}
	return err.Error()
}

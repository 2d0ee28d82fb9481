package resourcemanager

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestParseRefusal(t *testing.T) {
	failed := func(object string, cause error) string {
		return fmt.Sprintf("error during apply of object %q: %s", object, cause)
	}
	invalid := func(causes ...*field.Error) error {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Any"}, "a", causes)
	}
	const deployment = "apps/v1/Deployment/web/a"
	inDeployment := func(problem string) Refused { return Refused{"Deployment", "web", "a", problem} }
	frozen := field.Invalid(field.NewPath("spec", "selector"), "S3CR3T", "field is immutable")
	missing := field.Required(field.NewPath("spec", "ports").Index(0).Child("name"), "")
	const refusesMissing = "the API server refuses spec.ports[0].name (required value)"

	for name, c := range map[string]struct {
		message string
		want    Refused // Zero if the error may pass.
	}{
		"an immutable field":    {failed(deployment, invalid(frozen)), inDeployment("spec.selector cannot be changed")},
		"the first of two":      {failed(deployment, invalid(missing, frozen)), inDeployment(refusesMissing)},
		"the core group":        {failed("v1/Service/web/a", invalid(missing)), Refused{"Service", "web", "a", refusesMissing}},
		"a cluster-scoped kind": {failed("storage.k8s.io/v1/StorageClass/default/a", invalid(missing)), Refused{"StorageClass", "", "a", refusesMissing}},
		"a Node":                {failed("v1/Node/default/a", invalid(missing)), Refused{"Node", "", "a", refusesMissing}},
		"another group's Node":  {failed("storage.example/v1/Node/web/a", invalid(missing)), Refused{"Node", "web", "a", refusesMissing}},
		"a Namespace":           {failed("v1/Namespace//a", invalid(missing)), Refused{"Namespace", "", "a", refusesMissing}},
		"a failed conversion":   {failed(deployment, errors.New("unrecognized type: int32")), inDeployment("a field " + WrongType)},
		"a failed injection":    {failed(deployment, errors.New(`error injecting labels into object "a": S3CR3T`)), inDeployment("a field " + WrongType)},
		"an undecodable body": {
			failed(deployment, errors.New(`Deployment in version "v1" cannot be handled as a Deployment: S3CR3T`)), inDeployment("a field " + WrongType),
		},
		"a taken port":        {message: failed("v1/Service/web/a", invalid(field.Invalid(field.NewPath("nodePort"), 30001, "provided port is already allocated")))},
		"a missing namespace": {message: failed(deployment, apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "web"))},
		"a webhook's denial":  {message: failed(deployment, fmt.Errorf(`admission webhook "w" denied the request: %w`, invalid(missing)))},
		"a recreation":        {message: fmt.Sprintf("deleted object %q because of 'invalid' update error: %s", deployment, invalid(frozen))},
	} {
		if got, ok := ParseRefusal(c.message); got != c.want || ok != (c.want != Refused{}) {
			t.Errorf("%s: got %+v, %t; want %+v", name, got, ok, c.want)
		}
	}
}

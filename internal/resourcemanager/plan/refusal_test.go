package plan

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/internal/kinds"
)

func TestARefusalSaysOnlyWhatIsListed(t *testing.T) {
	var (
		path    = field.NewPath("a")
		builtIn = kinds.Deployment
		custom  = schema.GroupKind{Group: "a.example", Kind: "Widget"}
	)
	invalid := func(detail string) *field.Error { return field.Invalid(path, "S3CR3T", detail) }
	for _, c := range []struct {
		kind  schema.GroupKind
		cause *field.Error
		want  string
	}{
		{builtIn, invalid("something new about S3CR3T"), "a is invalid"},
		{builtIn, invalid("end of range (61) above maximum (59): 61"), "a is invalid (has a number outside the range of its place)"},
		{builtIn, invalid("must be less than or equal to memory limit of 512Mi"), "a is invalid (must not exceed the limit)"},
		{builtIn, invalid(validation.IsValidPortNum(0)[0]), "a is invalid (must be from 1 to 65535)"},
		{builtIn, invalid(validation.IsDNS1123Label("_")[0]), "a is invalid (must be lower-case letters, digits and '-', with a letter or digit at both ends)"},
		{builtIn, invalid("may not be specified when `value` is not empty"), "a is invalid (may not be specified when `value` is not empty)"},
		{builtIn, invalid("must be less than 7"), "a is invalid"},
		{builtIn, invalid(`must not be "empty"`), "a is invalid"},
		{custom, invalid("must not be empty"), "a is invalid"},
		{custom, invalid("a in body should be less than or equal to 10"), "a is invalid (must be at most 10)"},
		{custom, invalid(`supported values: "S3CR3T"`), "a is invalid"},
		{custom, field.TypeInvalid(path, "S3CR3T", `a in body must be of type date: "S3CR3T"`), "a has the wrong type (must be of the type date)"},
		{custom, field.NotSupported(path, "S3CR3T", []string{"b", "c"}), `a is not supported (must be one of "b", "c")`},
		{kinds.CustomResourceDefinition, field.NotSupported(path, "b", []string{"S3CR3T"}), "a is not supported"},
		{builtIn, field.TooLong(path, "S3CR3T", 63), "a is too long (the limit is 63 bytes)"},
		{builtIn, field.TooMany(path, 7, 2), "a has too many items (the limit is 2)"},
		{custom, field.Invalid(nil, "", "S3CR3T"), "it is invalid"},
		{builtIn, invalid(`admission webhook "S3CR3T" is forbidden: ValidatingAdmissionPolicy 'S3CR3T' denied`), "a is invalid"},
	} {
		if got := fmt.Sprint(RefusalsIn(apierrors.NewInvalid(c.kind, "name", field.ErrorList{c.cause}), c.kind)); got != "["+c.want+"]" {
			t.Errorf("%v: want %q, got %s", c.cause, c.want, got)
		}
	}
}

func TestAdmissionIsToldFromValidation(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{Group: "apps", Resource: "deployments"}, "name",
		errors.New("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: S3CR3T"))
	for message, want := range map[string]string{
		`admission webhook "a.example" denied the request: S3CR3T`: `the admission webhook "a.example" refuses it`,
		forbidden.Error(): "the admission policy 'p' refuses it",
		"policy 'mutating' with binding 'b' denied request: S3CR3T": "the admission policy 'mutating' refuses it",
	} {
		err := &apierrors.StatusError{ErrStatus: metav1.Status{Reason: metav1.StatusReasonInvalid, Message: message}}
		if got := RefusalsIn(err, kinds.Deployment); len(got) != 1 || got[0] != (Refusal{Reason: want, ByAdmission: true}) {
			t.Errorf("%s: got %+v", message, got)
		}
	}
}

func TestAListInGoSyntaxIsCutFromADetailWhateverItHolds(t *testing.T) {
	for _, list := range [][]string{{}, {"a"}, {"a", `"}: S3CR3T`, `\`}} {
		cause := metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Message: fmt.Sprintf("Invalid value: %#v: the detail", list)}
		if got := detailOf(cause); got != "the detail" {
			t.Errorf("of %s is left %q", cause.Message, got)
		}
	}
}

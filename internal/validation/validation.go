// Package validation finds by reading what the API server would refuse in an object that gets no dry run. It finds only
// a part of that, and nothing that depends on the server's version. test/e2e holds it against the real one.
//
// Kubernetes' own code for RBAC and admission kinds is no library, and that for CRDs would link in gRPC and
// OpenTelemetry, and compile every CEL rule with functions that the target may not have.
package validation

import (
	"cmp"
	"context"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/internal/kinds"
)

var (
	rbac      = rbacv1.SchemeGroupVersion
	admission = admissionregistrationv1.SchemeGroupVersion
	crdV1     = kinds.CustomResourceDefinition.WithVersion("v1")
)

var checks = map[schema.GroupVersionKind]func(*report, *unstructured.Unstructured){
	crdV1: typed(checkDefinition),

	// A Role has a part of a ClusterRole's fields, and so on.
	rbac.WithKind("Role"):                                typed(checkRole),
	rbac.WithKind("ClusterRole"):                         typed(checkRole),
	rbac.WithKind("RoleBinding"):                         typed(checkRoleBinding),
	rbac.WithKind("ClusterRoleBinding"):                  typed(checkRoleBinding),
	admission.WithKind("ValidatingWebhookConfiguration"): typed(checkWebhooks),
	admission.WithKind("MutatingWebhookConfiguration"):   typed(checkWebhooks),

	admission.WithKind("ValidatingAdmissionPolicy"):        typed(checkPolicy),
	admission.WithKind("ValidatingAdmissionPolicyBinding"): typed(checkPolicyBinding),
}

// typed says nothing of an object that does not fit the Go type, which resourcemanager.CheckTypes reports.
func typed[T any](check func(*report, *T)) func(*report, *unstructured.Unstructured) {
	return func(r *report, obj *unstructured.Unstructured) {
		if converted := new(T); kinds.Unmarshal(obj, converted) == nil {
			check(r, converted)
		}
	}
}

// Errors returns reasons why the API server would refuse the request, ordered by field. live is nil for a creation.
// It leaves out the slow checks once the context has ended.
func Errors(ctx context.Context, sent, live *unstructured.Unstructured) field.ErrorList {
	var errs field.ErrorList
	if live != nil && sent.GroupVersionKind() == crdV1 {
		errs, sent = redefinitionErrors(sent, live), withoutLiveSchemas(sent, live)
	}
	// The API server waives many rules for an object that broke them before they came.
	if own := errorsIn(ctx, sent); len(own) > 0 && (live == nil || len(errorsIn(ctx, live)) == 0) {
		errs = append(errs, own...)
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Field, b.Field) })
	return errs
}

func errorsIn(ctx context.Context, obj *unstructured.Unstructured) field.ErrorList {
	r, metadata := &report{done: ctx.Done()}, field.NewPath("metadata")
	r.add(metav1validation.ValidateLabels(obj.GetLabels(), metadata.Child("labels"))...)
	r.add(apivalidation.ValidateAnnotations(obj.GetAnnotations(), metadata.Child("annotations"))...)
	if check, ok := checks[obj.GroupVersionKind()]; ok {
		check(r, obj)
	}
	return r.errs
}

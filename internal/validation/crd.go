package validation

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/internal/kinds"
)

func checkDefinition(r *report, crd *apiextensionsv1.CustomResourceDefinition) {
	path, spec := field.NewPath("spec"), crd.Spec
	r.must(field.NewPath("metadata", "name"), crd.Name == spec.Names.Plural+"."+spec.Group, "must be the plural and the group, with a dot between them")
	r.format(path.Child("group"), spec.Group, content.IsDNS1123Subdomain)
	r.must(path.Child("group"), spec.Group == "" || strings.Contains(spec.Group, "."), "must have a dot")
	if apihelpers.IsProtectedCommunityGroup(spec.Group) {
		approval, _ := apihelpers.GetAPIApprovalState(crd.Annotations)
		r.must(field.NewPath("metadata", "annotations").Key(apiextensionsv1.KubeAPIApprovedAnnotation),
			approval == apihelpers.APIApproved || approval == apihelpers.APIApprovalBypassed, `a group of Kubernetes needs a URL there, or a text that starts with "unapproved"`)
	}
	oneOf(r, path.Child("scope"), &spec.Scope, "Cluster", "Namespaced")
	r.must(path.Child("preserveUnknownFields"), !spec.PreserveUnknownFields, "belongs in a schema, as x-kubernetes-preserve-unknown-fields")
	checkNames(r, path.Child("names"), spec.Names)
	checkConversion(r, path.Child("conversion"), spec.Conversion)

	names, storageVersions := sets.New[string](), 0
	for i, version := range spec.Versions {
		r.unique(path.Child("versions").Index(i).Child("name"), version.Name, names)
		checkVersion(r, path.Child("versions").Index(i), version)
		if version.Storage {
			storageVersions++
		}
	}
	r.must(path.Child("versions"), storageVersions == 1, "exactly one must be the storage version")
}

func checkNames(r *report, path *field.Path, names apiextensionsv1.CustomResourceDefinitionNames) {
	r.format(path.Child("plural"), names.Plural, validation.IsDNS1035Label)
	r.format(path.Child("kind"), strings.ToLower(names.Kind), validation.IsDNS1035Label)
	if names.Singular != "" {
		r.format(path.Child("singular"), names.Singular, validation.IsDNS1035Label)
	}
	if names.ListKind != "" {
		r.format(path.Child("listKind"), strings.ToLower(names.ListKind), validation.IsDNS1035Label)
		r.must(path.Child("listKind"), names.ListKind != names.Kind, "must differ from the kind")
	}
	for name, list := range map[string][]string{"shortNames": names.ShortNames, "categories": names.Categories} {
		for i, entry := range list {
			r.format(path.Child(name).Index(i), entry, validation.IsDNS1035Label)
		}
	}
}

func checkConversion(r *report, path *field.Path, conversion *apiextensionsv1.CustomResourceConversion) {
	if conversion == nil {
		return
	}
	oneOf(r, path.Child("strategy"), &conversion.Strategy, "None", "Webhook")
	path, hook := path.Child("webhook"), conversion.Webhook
	hasClient := hook != nil && hook.ClientConfig != nil
	if conversion.Strategy != apiextensionsv1.WebhookConverter {
		r.must(path, !hasClient, "needs the strategy Webhook")
	} else if r.require(path.Child("clientConfig"), hasClient) {
		checkClientConfig(r, path.Child("clientConfig"), admissionregistrationv1.WebhookClientConfig{
			URL: hook.ClientConfig.URL, Service: (*admissionregistrationv1.ServiceReference)(hook.ClientConfig.Service),
		})
		checkReviewVersions(r, path.Child("conversionReviewVersions"), hook.ConversionReviewVersions)
	}
}

func checkVersion(r *report, path *field.Path, version apiextensionsv1.CustomResourceDefinitionVersion) {
	r.format(path.Child("name"), version.Name, validation.IsDNS1035Label)
	r.must(path.Child("deprecationWarning"), version.Deprecated || version.DeprecationWarning == nil, "only a deprecated version can have one")
	for i, column := range version.AdditionalPrinterColumns {
		path := path.Child("additionalPrinterColumns").Index(i)
		r.require(path.Child("name"), column.Name != "")
		oneOf(r, path.Child("type"), &column.Type, "boolean", "date", "integer", "number", "string")
		r.must(path.Child("jsonPath"), strings.HasPrefix(column.JSONPath, "."), "must start with a dot")
	}
	if version.Subresources != nil && version.Subresources.Scale != nil {
		path, scale := path.Child("subresources", "scale"), version.Subresources.Scale
		r.must(path.Child("specReplicasPath"), strings.HasPrefix(scale.SpecReplicasPath, ".spec."), `must start with ".spec."`)
		r.must(path.Child("statusReplicasPath"), strings.HasPrefix(scale.StatusReplicasPath, ".status."), `must start with ".status."`)
	}
	if path = path.Child("schema", "openAPIV3Schema"); r.require(path, version.Schema != nil && version.Schema.OpenAPIV3Schema != nil) {
		checkSchema(r, path, version.Schema.OpenAPIV3Schema)
	}
}

// redefinitionErrors are those that depend on the live CRD. They have the API server's own wording.
func redefinitionErrors(sent, live *unstructured.Unstructured) (errs field.ErrorList) {
	var stored struct {
		Spec   kinds.Definition                               `json:"spec"`
		Status apiextensionsv1.CustomResourceDefinitionStatus `json:"status"`
	}
	wanted, ok := kinds.DefinitionIn(sent)
	if !ok || runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &stored) != nil {
		return nil
	}
	for i, version := range stored.Status.StoredVersions {
		if !wanted.Has(version) {
			errs = append(errs, field.Invalid(field.NewPath("status", "storedVersions").Index(i), version, "missing from spec.versions"))
		}
	}
	// A CRD whose names were never accepted has no objects, and may still change its scope.
	unused := slices.ContainsFunc(stored.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
		return c.Type == apiextensionsv1.Established && c.Status != apiextensionsv1.ConditionTrue
	})
	if wanted.Scope != stored.Spec.Scope && !unused {
		errs = append(errs, field.Invalid(field.NewPath("spec", "scope"), "", "field is immutable"))
	}
	return errs
}

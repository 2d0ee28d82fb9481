package resourcemanager

import (
	"cmp"
	"maps"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Apply is the input for applying one object.
type Apply struct {
	Spec     *resourcesv1alpha1.ManagedResourceSpec
	Manifest *unstructured.Unstructured
	// Live is nil if the object is to be created.
	Live *unstructured.Unstructured
	// Labels and Annotations are those that the last apply set. They are removed if the manifest drops them.
	Labels, Annotations map[string]string
	// Autoscaled is set if a HorizontalPodAutoscaler owns the object's replica count.
	Autoscaled bool
}

// TypeError means that a field's value does not fit the kind's Go type.
type TypeError struct {
	Field string
}

// Request returns the body of the resource manager's create or update request, or the reason why it, or the API
// server's decoder, gives up. The body may share parts with the manifest, and must not be changed.
func (a Apply) Request() (*unstructured.Unstructured, *TypeError) {
	defer TakeTurn(a.Manifest)()
	desired := copyForLabelling(a.Manifest)
	current := cmp.Or(a.Live, a.Manifest)

	// The value of the managed-by label is in the resource manager's configuration, which healthgate cannot read. Take it
	// from the live object if there is one.
	manager := resourcesv1alpha1.GardenerManager
	if a.Live != nil {
		manager = cmp.Or(a.Live.GetLabels()[resourcesv1alpha1.ManagedBy], manager)
	}
	if err := injectLabels(desired, labels.Merge(a.Spec.InjectLabels, labels.Set{resourcesv1alpha1.ManagedBy: manager})); err != nil {
		return nil, err
	}

	sent := a.withCurrentMetadata(desired, current)
	if keep, ok := keepers[sent.GroupVersionKind()]; ok {
		// The resource manager's old and new object share one metadata map at this point, so it converts the old one with
		// the merged metadata too.
		current = &unstructured.Unstructured{Object: maps.Clone(current.Object)}
		current.Object["metadata"] = sent.Object["metadata"]
		annotations := desired.GetAnnotations()
		return keep(current, sent, preserve{
			replicas:  a.Autoscaled || annotations[resourcesv1alpha1.PreserveReplicas] == "true",
			resources: annotations[resourcesv1alpha1.PreserveResources] == "true",
		})
	}
	return sent, checkDecodes(sent)
}

// copyForLabelling copies the parts of a manifest that injectLabels changes, and shares the rest.
func copyForLabelling(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(manifest.Object)
	if metadata, ok := content["metadata"].(map[string]any); ok {
		content["metadata"] = maps.Clone(metadata)
	}
	if spec, ok := content["spec"].(map[string]any); ok {
		spec = maps.Clone(spec)
		content["spec"] = spec
		for _, name := range []string{"template", "volumeClaimTemplates"} {
			if value, ok := spec[name]; ok {
				spec[name] = runtime.DeepCopyJSONValue(value)
			}
		}
	}
	return &unstructured.Unstructured{Object: content}
}

// withCurrentMetadata takes only labels, annotations and owners from the manifest's metadata. Like the resource
// manager it reads them with unstructured's getters, which silently drop a map that holds anything but text.
func (a Apply) withCurrentMetadata(desired, current *unstructured.Unstructured) *unstructured.Unstructured {
	sent := &unstructured.Unstructured{Object: maps.Clone(desired.Object)}
	sent.Object["metadata"], _, _ = unstructured.NestedFieldCopy(current.Object, "metadata")
	delete(sent.Object, "status")
	if status, _ := current.Object["status"].(map[string]any); len(status) > 0 {
		sent.Object["status"] = status
	}

	annotations := current.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "reference.resources.gardener.cloud/") })
	sent.SetLabels(overlay(current.GetLabels(), a.Labels, desired.GetLabels(), a.Spec.ForceOverwriteLabels))
	sent.SetAnnotations(overlay(annotations, a.Annotations, desired.GetAnnotations(), a.Spec.ForceOverwriteAnnotations))
	sent.SetOwnerReferences(desired.GetOwnerReferences())
	return sent
}

// overlay keeps the entries that others have set, unless force is on.
func overlay(current, previous, desired map[string]string, force *bool) map[string]string {
	if ptr.Deref(force, false) {
		return desired
	}
	maps.DeleteFunc(current, func(key, value string) bool {
		ours, ok := previous[key]
		return ok && ours == value
	})
	return labels.Merge(current, desired)
}

// injectLabels labels the object, its template and its claim templates, whatever its kind.
func injectLabels(obj *unstructured.Unstructured, injected labels.Set) *TypeError {
	obj.SetLabels(labels.Merge(obj.GetLabels(), injected))

	label := func(part any, path *field.Path) *TypeError {
		content, ok := part.(map[string]any)
		if !ok {
			return &TypeError{Field: path.String()}
		}
		own, _, err := unstructured.NestedStringMap(content, "metadata", "labels")
		if err != nil || unstructured.SetNestedStringMap(content, labels.Merge(own, injected), "metadata", "labels") != nil {
			return &TypeError{Field: path.Child("metadata", "labels").String()}
		}
		return nil
	}

	template, found, err := unstructured.NestedFieldNoCopy(obj.Object, "spec", "template")
	if err != nil {
		return &TypeError{Field: "spec"}
	}
	if found {
		if err := label(template, field.NewPath("spec", "template")); err != nil {
			return err
		}
	}

	path := field.NewPath("spec", "volumeClaimTemplates")
	value, found, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "volumeClaimTemplates")
	claims, isList := value.([]any)
	if found && !isList {
		return &TypeError{Field: path.String()}
	}
	for i, claim := range claims {
		if err := label(claim, path.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// checkDecodes decodes a built-in kind into its Go type, as the API server does with a request's body.
func checkDecodes(sent *unstructured.Unstructured) *TypeError {
	gvk := sent.GroupVersionKind()
	decode := func(obj *unstructured.Unstructured) error {
		if typed, ok := kinds.New(gvk); ok {
			return kinds.Unmarshal(obj, typed)
		}
		return nil
	}
	if decode(sent) != nil {
		return &TypeError{Field: kinds.Misfit(sent, decode)}
	}
	return nil
}

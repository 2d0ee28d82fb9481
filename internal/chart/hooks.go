package chart

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
)

const (
	annotationHook           = "helm.sh/hook"
	annotationDeletePolicy   = "helm.sh/hook-delete-policy"
	annotationResourcePolicy = "helm.sh/resource-policy"
)

// The events of hooks. Helm leaves out an object that names any other.
var (
	installEvents = []string{"pre-install", "post-install"}
	upgradeEvents = []string{"pre-upgrade", "post-upgrade"}
	deleteEvents  = []string{"pre-delete", "post-delete"}
	knownEvents   = slices.Concat(installEvents, upgradeEvents, deleteEvents, []string{"pre-rollback", "post-rollback", "test", "test-success"})
)

// hook is what an object's annotations tell Helm. It has no events if the object is no hook.
type hook struct {
	events, deletePolicies []string
}

func hookOf(obj *unstructured.Unstructured) hook {
	annotations := obj.GetAnnotations()
	return hook{words(annotations[annotationHook]), words(annotations[annotationDeletePolicy])}
}

func words(list string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
}

func (h hook) exists() bool { return len(h.events) > 0 }

func (h hook) isKnown() bool {
	return !slices.ContainsFunc(h.events, func(event string) bool { return !slices.Contains(knownEvents, event) })
}

func (h hook) runsOn(events ...string) bool {
	return h.isKnown() && slices.ContainsFunc(h.events, func(event string) bool { return slices.Contains(events, event) })
}

// deploys reports whether an install or an upgrade runs the hook.
func (h hook) deploys() bool { return h.runsOn(installEvents...) || h.runsOn(upgradeEvents...) }

// IsHookRun reports whether the annotations are those of a Job or Pod that Helm would wait for.
func IsHookRun(annotations map[string]string) bool {
	return annotations[v1alpha1.AnnotationRunOf] != "" && annotations[annotationHook] != ""
}

// outlastsItsRevision reports whether Helm leaves a hook's object in the cluster when later revisions do not have it.
// A Job or Pod has done its work by then, and the resource manager would start it again if somebody deleted it.
func outlastsItsRevision(obj *unstructured.Unstructured) bool {
	h, kind := hookOf(obj), kindOf(obj)
	if kind == kinds.CustomResourceDefinition {
		return h.exists()
	}
	return h.deploys() && !podspec.RunsOnce(kind) && !slices.Contains(h.deletePolicies, "hook-succeeded")
}

// DeletesItself reports whether the object is a Job that Kubernetes deletes once it has finished.
func DeletesItself(obj *unstructured.Unstructured) bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "ttlSecondsAfterFinished")
	return kindOf(obj) == kinds.Job && ttl != nil
}

// removeTTL keeps a finished Job in the cluster. The resource manager would report it as missing, and create it again.
func removeTTL(job *unstructured.Unstructured) {
	unstructured.RemoveNestedField(job.Object, "spec", "ttlSecondsAfterFinished")
}

// runOnChange is for a Job that deletes itself and is no hook. It keeps its name, by which others may wait for it, and is
// replaced when its template changes.
func runOnChange(job *unstructured.Unstructured) {
	removeTTL(job)
	annotate(job, resourcesv1alpha1.DeleteOnInvalidUpdate, "true")
	// By default, the deletion of a Job leaves its pods behind.
	annotate(job, resourcesv1alpha1.DeletionPropagationOnInvalidUpdate, string(metav1.DeletePropagationBackground))
}

// runOnce makes a Job or Pod run once for its revision. Its template is immutable, so each revision's gets a new name,
// and the resource manager deletes the last one's first.
func runOnce(obj *unstructured.Unstructured, revision int) {
	removeTTL(obj)
	if kindOf(obj) == kinds.Pod {
		// It would try to take back what the scheduler and admission plugins add, which the API server refuses.
		annotate(obj, resourcesv1alpha1.Ignore, "true")
	}
	// The hash keeps names apart where revisions start anew. A Job's name must fit into a label.
	name, suffix := obj.GetName(), fmt.Sprintf("-%d-%.6s", revision, digest(obj.Object))
	annotate(obj, v1alpha1.AnnotationRunOf, name)
	obj.SetName(strings.TrimRight(name[:min(len(name), validation.LabelValueMaxLength-len(suffix))], ".-") + suffix)
}

// recreatableKinds have immutable fields, and nothing is lost if one of their objects is replaced.
var recreatableKinds = []schema.GroupKind{
	kinds.Secret, {Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}, {Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"},
}

// translatePolicies tells the resource manager what Helm's annotations say of deleting an object.
func translatePolicies(obj *unstructured.Unstructured) {
	// Helm creates a hook anew each time, so a chart is free to change any of its fields.
	if hookOf(obj).exists() && slices.Contains(recreatableKinds, kindOf(obj)) {
		annotate(obj, resourcesv1alpha1.DeleteOnInvalidUpdate, "true")
	}
	// A hook's Job or Pod has a new name in each revision, and would pile up.
	keep := slices.Equal(words(obj.GetAnnotations()[annotationResourcePolicy]), []string{"keep"}) && !IsHookRun(obj.GetAnnotations())
	if keep || outlastsItsRevision(obj) {
		annotate(obj, resourcesv1alpha1.KeepObject, "true")
	}
}

func kindOf(obj *unstructured.Unstructured) schema.GroupKind {
	return obj.GroupVersionKind().GroupKind()
}

// annotate sets an annotation unless the chart has. SetAnnotations would hide those that are no text from the gate.
func annotate(obj *unstructured.Unstructured, key, value string) {
	metadata, _ := obj.Object["metadata"].(map[string]any)
	if metadata["annotations"] == nil {
		metadata["annotations"] = map[string]any{}
	}
	if annotations, ok := metadata["annotations"].(map[string]any); ok && annotations[key] == nil {
		annotations[key] = value
	}
}

// digest hashes a value that has come from JSON or YAML.
func digest[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

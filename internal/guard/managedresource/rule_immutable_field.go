package managedresource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
)

// The resource manager would fail on every sync. The API server's answer to a dry run decides, and without one the
// well-known fields are compared.
var immutableField = rule{
	ID: "immutable-field", Default: gate.Deny, Class: gate.Payload,
	Description: "The resource manager would change an immutable field of a live object",
	Check:       checkImmutableField,
}

func checkImmutableField(ctx context.Context, u *update) []gate.Finding {
	var findings []gate.Finding
	for _, d := range u.DryRuns(ctx) {
		fields, doubt := immutableChanges(u, d)
		if len(fields) == 0 {
			continue
		}
		words := make([]string, len(fields))
		for i, field := range fields {
			words[i] = text.Word(field)
		}
		finding := gate.Finding{
			Object: key(d.Ref()), Field: fields[0],
			Message: fmt.Sprintf("this update changes %s of %s, which cannot be changed. Keep the old value, or annotate the object with %s=true to have it recreated.",
				text.List(words), describe(u.New, d.Ref()), resourcesv1alpha1.DeleteOnInvalidUpdate),
		}
		if d.Ref().GroupKind() == kinds.CustomResourceDefinition {
			finding.Message += " That deletes all objects of its kind."
		}
		finding.Downgrade(doubt)
		finding.Downgrade(preexisting(u, d.Preexisting))
		findings = append(findings, finding)
	}
	return findings
}

// immutableChanges returns the immutable fields that the update changes in one object, and why that is not proven.
func immutableChanges(u *update, d plan.DryRun) (fields []string, doubt string) {
	stored := u.Before.Find(d.Ref())
	switch {
	case d.Answered:
		for _, r := range d.Refusals {
			if r.Immutable && !slices.Contains(fields, r.Field) {
				fields = append(fields, r.Field)
			}
		}
		return fields, ""
	case d.Malformed != nil, d.Err == nil:
		return nil, ""
	case d.Live == nil && d.Sent == nil && stored != nil && !u.MovesTarget():
		d.Live, doubt = stored.Unstructured, "the live object could not be read"
		d.Sent, _ = u.Apply(d.Object, d.Live).Request()
	}
	if d.Live == nil || d.Sent == nil || d.IsRecreated() {
		return nil, ""
	}

	storedRequest := u.StoredRequest(stored, d.Live)
	for _, field := range immutableFields(d.Sent, d.Live) {
		path := strings.Split(field, ".")
		// A difference from the live object fails even if the stored payload has it too. In a pod template, though, it
		// may come from a mutating webhook that would make the same change again.
		if plan.ChangesField(storedRequest, d.Sent, d.Live, path...) || field != "spec.template" && plan.ChangesField(nil, d.Sent, d.Live, path...) {
			fields = append(fields, field)
		}
	}
	return fields, doubt
}

var wellKnownImmutable = map[schema.GroupKind][]string{
	kinds.CustomResourceDefinition: {"spec.names.kind"},
	kinds.DaemonSet:                {"spec.selector"},
	kinds.Deployment:               {"spec.selector"},
	kinds.Job:                      {"spec.template", "spec.completions", "spec.completionMode", "spec.backoffLimitPerIndex"},
	kinds.PersistentVolumeClaim:    {"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.selector"},
	kinds.ReplicaSet:               {"spec.selector"},
	kinds.Secret:                   {"type"},
	kinds.Service:                  {"spec.clusterIP"},
	kinds.StatefulSet:              {"spec.selector", "spec.serviceName", "spec.podManagementPolicy"},

	{Group: "discovery.k8s.io", Kind: "EndpointSlice"}:               {"addressType"},
	{Group: "networking.k8s.io", Kind: "IngressClass"}:               {"spec.controller"},
	{Group: "node.k8s.io", Kind: "RuntimeClass"}:                     {"handler"},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}: {"roleRef.kind", "roleRef.name"},
	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}:        {"roleRef.kind", "roleRef.name"},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}:              {"value", "preemptionPolicy"},
	{Group: "storage.k8s.io", Kind: "CSIDriver"}:                     {"spec.attachRequired"},
	{Group: "storage.k8s.io", Kind: "StorageClass"}:                  {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
}

// immutableFields returns the kind's well-known fields, less those that Kubernetes lets this object change.
func immutableFields(sent, live *unstructured.Unstructured) []string {
	kind := sent.GroupVersionKind().GroupKind()
	suspended, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend")
	completionMode, _, _ := unstructured.NestedString(sent.Object, "spec", "completionMode")
	return slices.DeleteFunc(slices.Clone(wellKnownImmutable[kind]), func(field string) bool {
		return field == "spec.template" && suspended || field == "spec.completions" && completionMode == "Indexed"
	})
}

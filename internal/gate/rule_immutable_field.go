package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
)

// immutable-field: the resource manager would change an immutable field of a live object, and so fail on every sync.
// The API server's answer to a dry run decides. Without one, the well-known fields are compared.
func (u *payloadUpdate) immutableField(ctx context.Context) []Finding {
	var findings []Finding
	for _, t := range u.trials(ctx) {
		fields, excuse := u.immutableChanges(t)
		if len(fields) == 0 {
			continue
		}
		words := make([]string, len(fields))
		for i, field := range fields {
			words[i] = word(field)
		}
		finding := Finding{
			Object: key(t.Ref()), Field: fields[0],
			Message: fmt.Sprintf("this update changes %s of %s, which cannot be changed. Keep the old value, or annotate the object with %s=true to have it recreated.",
				list(words), u.name(t.Ref()), resourcesv1alpha1.DeleteOnInvalidUpdate),
		}
		finding.excuse(excuse)
		finding.excuse(u.oldDefect(t.old))
		findings = append(findings, finding)
	}
	return findings
}

func (u *payloadUpdate) immutableChanges(t trial) (fields []string, excuse string) {
	stored := u.before.Find(t.Ref())
	switch {
	case t.answered:
		for _, r := range t.refusals {
			if r.immutable && !slices.Contains(fields, r.field) {
				fields = append(fields, r.field)
			}
		}
		return fields, ""
	case t.malformed != nil, t.err == nil:
		return nil, ""
	case t.live == nil && t.sent == nil && stored != nil && !u.movesTarget():
		t.live, excuse = stored.Unstructured, "the live object could not be read"
		t.sent, _ = u.apply(t.Object, t.live).Request()
	}
	if t.live == nil || t.sent == nil || t.isRecreated() {
		return nil, ""
	}

	storedRequest := u.storedRequest(stored, t.live)
	for _, field := range immutableFields(t.sent, t.live) {
		path := strings.Split(field, ".")
		// A conflict that the stored payload has too still fails, but in a pod template it may be a webhook's work.
		if changesField(storedRequest, t.sent, t.live, path...) || field != "spec.template" && changesField(nil, t.sent, t.live, path...) {
			fields = append(fields, field)
		}
	}
	return fields, excuse
}

var wellKnownImmutable = map[schema.GroupKind][]string{
	kinds.CustomResourceDefinition: {"spec.scope", "spec.names.kind"},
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

package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// rollingKinds replace their pods when their template changes.
var rollingKinds = []schema.GroupKind{kinds.DaemonSet, kinds.Deployment, kinds.StatefulSet}

// FollowsTemplate reports whether the object is a workload that replaces its pods when its template changes.
func FollowsTemplate(obj *managedresources.Object) bool {
	return slices.Contains(rollingKinds, obj.Ref().GroupKind())
}

// RestartCandidates returns the updates of such workloads. A change of the injected labels updates them all.
func (p *Plan) RestartCandidates() (candidates []managedresources.Change) {
	changes := p.Changes
	if p.Relabels() {
		changes = nil
		for _, obj := range p.After.Objects {
			changes = append(changes, managedresources.Change{Old: p.Before.Find(obj.Ref()), New: obj})
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(change managedresources.Change) bool {
		return change.Old == nil || change.New == nil || !resourcemanager.Reconciles(change.New) || !FollowsTemplate(change.New)
	})
}

// Restarts reports whether one of the RestartCandidates replaces the pods of the live workload.
func (p *Plan) Restarts(change managedresources.Change, live *unstructured.Unstructured) bool {
	sent, typeErr := p.Apply(change.New, live).Request()
	if typeErr != nil {
		return false
	}
	paused, _, _ := unstructured.NestedBool(sent.Object, "spec", "paused")
	strategy, _, _ := unstructured.NestedString(sent.Object, "spec", "updateStrategy", "type")
	replicas, scaled, _ := unstructured.NestedInt64(sent.Object, "spec", "replicas")
	if paused || strategy == "OnDelete" || scaled && replicas == 0 {
		return false
	}
	return ChangesField(p.StoredRequest(change.Old, live), sent, live, "spec", "template")
}

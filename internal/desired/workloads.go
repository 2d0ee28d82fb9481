package desired

import (
	"cmp"
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

var (
	// WorkloadKinds are those that run pods.
	WorkloadKinds = []schema.GroupKind{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.CronJob, kinds.ReplicaSet, kinds.Job, kinds.Pod}
	// lastingKinds are those that are looked for outside the payload. Live objects of the others mostly belong to these.
	lastingKinds = WorkloadKinds[:4]

	// Autoscaler is the kind HorizontalPodAutoscaler.
	Autoscaler = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
)

// Workload is an object that runs pods.
type Workload struct {
	Object
	// PodLabels include those that the resource manager injects.
	PodLabels labels.Set
}

// Workload takes an object of one of the WorkloadKinds.
func (s *State) Workload(obj Object) Workload {
	w := Workload{obj, podspec.Labels(obj.Unstructured)}
	// The resource manager does not look as deep as a CronJob's template.
	if obj.Own && obj.Ref().GroupKind() != kinds.CronJob {
		w.PodLabels = labels.Merge(w.PodLabels, s.injected)
	}
	return w
}

// OwnWorkloads returns the payload's workloads in a namespace, and reads nothing.
func (s *State) OwnWorkloads(namespace string) (workloads []Workload) {
	for _, kind := range WorkloadKinds {
		for _, obj := range s.Own(kind, namespace) {
			workloads = append(workloads, s.Workload(obj))
		}
	}
	return workloads
}

// OtherWorkloads returns the Deployments, StatefulSets, DaemonSets and CronJobs of a namespace that are not the
// payload's own. An empty namespace stands for all. With an error it returns those that it could read.
func (s *State) OtherWorkloads(ctx context.Context, namespace string) (workloads []Workload, _ error) {
	lists, errs := make([][]Object, len(lastingKinds)), make([]error, len(lastingKinds))
	parallel.Each(lastingKinds, func(i int, kind schema.GroupKind) {
		lists[i], errs[i] = s.Others(ctx, plan.Selection{GroupVersionKind: kind.WithVersion("v1"), Namespace: namespace})
	})
	for _, obj := range slices.Concat(lists...) {
		workloads = append(workloads, s.Workload(obj))
	}
	return workloads, cmp.Or(errs...)
}

// Workloads returns the payload's own and the others.
func (s *State) Workloads(ctx context.Context, namespace string) ([]Workload, error) {
	others, err := s.OtherWorkloads(ctx, namespace)
	return slices.Concat(s.OwnWorkloads(namespace), others), err
}

// Selected returns the workloads whose pods a selector matches.
func Selected(workloads []Workload, selector labels.Selector) (selected []Workload) {
	for _, w := range workloads {
		if selector.Matches(w.PodLabels) {
			selected = append(selected, w)
		}
	}
	return selected
}

// Replicas says how many pods a workload wants.
type Replicas struct {
	// Least is below Now if an autoscaler may scale the workload down.
	Now, Least int64
}

// Replicas goes by the live count where the resource manager keeps that.
func (s *State) Replicas(ctx context.Context, w Object) (Replicas, error) {
	count, declared := DeclaredReplicas(w.Unstructured)
	least, autoscaled := s.autoscaledFrom(w)
	if w.Own && (!declared || autoscaled || w.Ref().GroupKind() == kinds.DaemonSet || w.GetAnnotations()[resourcesv1alpha1.PreserveReplicas] == "true") {
		live, err := s.reader.Live(ctx, w.Ref())
		if err != nil {
			return Replicas{}, err
		}
		if live != nil {
			count, _ = DeclaredReplicas(live)
		}
	}
	if autoscaled && count > 0 {
		return Replicas{Now: max(count, least), Least: least}, nil
	}
	return Replicas{count, count}, nil
}

// MayBeScaledUp reports whether the resource manager's high-availability webhook may raise a manifest's replicas.
func (o Object) MayBeScaledUp() bool {
	_, labelled := o.GetLabels()[resourcesv1alpha1.HighAvailabilityConfigType]
	return labelled && o.Own
}

// DeclaredReplicas returns the number of pods that a workload's spec or status asks for at a time, and else 1.
func DeclaredReplicas(w *unstructured.Unstructured) (count int64, declared bool) {
	for _, path := range [][]string{{"spec", "replicas"}, {"spec", "parallelism"}, {"status", "desiredNumberScheduled"}} {
		// A manifest's numbers are floats, and a live object's are not.
		if count, found, _ := unstructured.NestedNumberAsFloat64(w.Object, path...); found {
			return int64(count), true
		}
	}
	return 1, false
}

// autoscaledFrom returns the minimum of the payload's autoscaler for a workload.
func (s *State) autoscaledFrom(w Object) (least int64, found bool) {
	for _, autoscaler := range s.Own(Autoscaler, w.GetNamespace()) {
		kind, _, _ := unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", "kind")
		name, _, _ := unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", "name")
		if kind == w.GetKind() && name == w.GetName() {
			least, _, _ := unstructured.NestedNumberAsFloat64(autoscaler.Object, "spec", "minReplicas")
			return max(int64(least), 1), true
		}
	}
	return 0, false
}

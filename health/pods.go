package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WithPods adds what its pods tell to the status of a Deployment, StatefulSet, DaemonSet or ReplicaSet. A rollout whose
// new pods crash or cannot start turns Unhealthy, which the workload itself says late or never. The message of an
// Unhealthy one names the pod. Any other status is returned as it is, and nothing is read for it.
func WithPods(ctx context.Context, target client.Reader, obj *unstructured.Unstructured, status Status) Status {
	rollingOut := status.State == Progressing && (status.Reason == "RollingOut" || status.Reason == "WaitingForReplicas")
	if obj.GroupVersionKind().Group != appsv1.GroupName || status.State != Unhealthy && !rollingOut {
		return status
	}
	var w podOwner
	if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &w) != nil || w.Spec.Selector == nil {
		return status
	}
	pods, err := w.pods(ctx, target, rollingOut)
	if err != nil {
		// The error's text may differ from one read to the next, and would rewrite a condition each time.
		status.Message += " (its pods could not be read)"
		return status
	}
	if rollingOut {
		pods = slices.DeleteFunc(w.updated(pods), func(p podSummary) bool { return !p.stuck })
	}
	if pods = slices.DeleteFunc(pods, func(p podSummary) bool { return p.State != Unhealthy }); len(pods) == 0 {
		return status
	}

	// Prefer the pod that names a cause, and always pick the same, so that the message is steady.
	rank := map[bool]int{true: 0, false: 1}
	worst := slices.MinFunc(pods, func(a, b podSummary) int {
		return cmp.Or(cmp.Compare(rank[a.stuck], rank[b.stuck]), a.Since.Compare(b.Since), cmp.Compare(a.name, b.name))
	})
	if rollingOut {
		status.State, status.Reason = Unhealthy, worst.Reason
	}
	status.Message += fmt.Sprintf(": pod %q %s", worst.name, worst.Message)
	if status.Since.IsZero() {
		status.Since = worst.Since
	}
	return status
}

// podOwner holds the fields of the four kinds by which their pods are found.
type podOwner struct {
	Kind     string            `json:"kind"`
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"spec"`
	Status struct {
		UpdateRevision         string `json:"updateRevision"`
		UpdatedReplicas        int    `json:"updatedReplicas"`
		UpdatedNumberScheduled int    `json:"updatedNumberScheduled"`
	} `json:"status"`
}

type podSummary struct {
	Status
	name, revision string
	created        time.Time
	// stuck is set if a container crashes or cannot start.
	stuck bool
}

// pods returns the workload's active pods, and of a large workload only the first 1,000.
// With onlyNew it leaves out the old ones where a label tells them apart.
func (w *podOwner) pods(ctx context.Context, target client.Reader, onlyNew bool) (pods []podSummary, _ error) {
	const pageSize, pages = 50, 20
	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Selector)
	if err != nil {
		return nil, err
	}
	if onlyNew {
		narrower, _ := labels.SelectorFromValidatedSet(w.labelsOfNewPods()).Requirements()
		selector = selector.Add(narrower...)
	}
	next := ""
	for range pages {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
		err := target.List(ctx, page, client.InNamespace(w.Metadata.Namespace), client.MatchingLabelsSelector{Selector: selector}, client.Limit(pageSize), client.Continue(next))
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			var p corev1.Pod
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &p); err != nil {
				return nil, err
			}
			if isActive(&p) && w.owns(&p) {
				_, stuck := stuckContainer(&p)
				revision := cmp.Or(p.Labels[appsv1.DefaultDeploymentUniqueLabelKey], p.Labels[appsv1.ControllerRevisionHashLabelKey])
				pods = append(pods, podSummary{pod(&p), p.Name, revision, p.CreationTimestamp.Time, stuck})
			}
		}
		if next = page.GetContinue(); next == "" {
			break
		}
	}
	return pods, nil
}

// isActive is false for the pods that a controller does not count, such as an evicted one.
func isActive(p *corev1.Pod) bool {
	return p.DeletionTimestamp == nil && p.Status.Phase != corev1.PodFailed && p.Status.Phase != corev1.PodSucceeded
}

func (w *podOwner) labelsOfNewPods() labels.Set {
	switch generation := w.Metadata.Annotations[appsv1.DeprecatedTemplateGeneration]; {
	case w.Status.UpdateRevision != "":
		return labels.Set{appsv1.ControllerRevisionHashLabelKey: w.Status.UpdateRevision}
	case w.Kind == "DaemonSet" && generation != "":
		return labels.Set{"pod-template-generation": generation}
	default:
		return nil
	}
}

// owns tells the workload's pods from others that its selector matches too. It would adopt one without a controller.
func (w *podOwner) owns(p *corev1.Pod) bool {
	switch owner := metav1.GetControllerOfNoCopy(p); {
	case owner == nil:
		return true
	case w.Kind == "Deployment":
		return owner.Kind == "ReplicaSet" && strings.HasPrefix(owner.Name, w.Metadata.Name+"-")
	default:
		return owner.Kind == w.Kind && owner.Name == w.Metadata.Name
	}
}

// updated returns the pods of the current template. Where no label tells them, they are the revision that has as many
// pods as the status counts as updated, or of two such the one with the newest pod.
func (w *podOwner) updated(pods []podSummary) []podSummary {
	if w.Kind == "ReplicaSet" || w.labelsOfNewPods() != nil {
		return pods
	}
	byRevision := map[string][]podSummary{}
	for _, p := range pods {
		byRevision[p.revision] = append(byRevision[p.revision], p)
	}
	count := w.Status.UpdatedReplicas + w.Status.UpdatedNumberScheduled
	if count > 0 && len(byRevision) == 1 {
		return pods
	}
	slices.SortStableFunc(pods, func(a, b podSummary) int { return b.created.Compare(a.created) })
	for _, p := range pods {
		if revision := byRevision[p.revision]; len(revision) == count {
			return revision
		}
	}
	return nil
}

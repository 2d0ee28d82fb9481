// Package pods finds the pods of a live workload, and tells why a container is stuck.
package pods

import (
	"cmp"
	"context"
	"errors"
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

// ErrNoSelector is the error for an object that does not tell which pods are its own.
var ErrNoSelector = errors.New("it has no selector for pods")

// Of sums up each of a workload's active pods, and of a large workload only the first 1,000. With onlyNew it leaves out
// those of earlier templates.
func Of[T any](ctx context.Context, target client.Reader, workload *unstructured.Unstructured, onlyNew bool, summarize func(*corev1.Pod) T) ([]T, error) {
	var w podOwner
	if runtime.DefaultUnstructuredConverter.FromUnstructured(workload.Object, &w) != nil || w.Spec.Selector == nil {
		return nil, ErrNoSelector
	}
	var (
		summaries []T
		revisions []revision
	)
	err := w.each(ctx, target, onlyNew, func(p *corev1.Pod) {
		hash := cmp.Or(p.Labels[appsv1.DefaultDeploymentUniqueLabelKey], p.Labels[appsv1.ControllerRevisionHashLabelKey])
		revisions = append(revisions, revision{len(summaries), hash, p.CreationTimestamp.Time})
		summaries = append(summaries, summarize(p))
	})
	if err != nil || !onlyNew {
		return summaries, err
	}
	var updated []T
	for _, r := range w.updated(revisions) {
		updated = append(updated, summaries[r.index])
	}
	return updated, nil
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

// revision tells which template the pod at an index has.
type revision struct {
	index   int
	hash    string
	created time.Time
}

// each visits the active pods. With onlyNew it leaves out the old ones where a label tells them apart.
func (w *podOwner) each(ctx context.Context, target client.Reader, onlyNew bool, visit func(*corev1.Pod)) error {
	const pageSize, pages = 50, 20
	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Selector)
	if err != nil {
		return err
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
			return err
		}
		for _, item := range page.Items {
			var p corev1.Pod
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &p); err != nil {
				return err
			}
			if isActive(&p) && w.owns(&p) {
				visit(&p)
			}
		}
		if next = page.GetContinue(); next == "" {
			break
		}
	}
	return nil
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
func (w *podOwner) updated(pods []revision) []revision {
	if w.Kind == "ReplicaSet" || w.labelsOfNewPods() != nil {
		return pods
	}
	byRevision := map[string][]revision{}
	for _, p := range pods {
		byRevision[p.hash] = append(byRevision[p.hash], p)
	}
	count := w.Status.UpdatedReplicas + w.Status.UpdatedNumberScheduled
	if count > 0 && len(byRevision) == 1 {
		return pods
	}
	slices.SortStableFunc(pods, func(a, b revision) int { return b.created.Compare(a.created) })
	for _, p := range pods {
		if same := byRevision[p.hash]; len(same) == count {
			return same
		}
	}
	return nil
}

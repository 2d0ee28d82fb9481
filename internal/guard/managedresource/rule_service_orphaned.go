package managedresource

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// Another ManagedResource may be about to bring the pods. Scaling to zero is no loss, since hibernation does that.
var serviceOrphaned = rule{
	ID: "service-orphaned", Default: gate.Warn, Concurrent: true,
	Description: "A Service loses all its pods, or the named port that it targets",
	Check:       checkServiceOrphaned,
}

func checkServiceOrphaned(ctx context.Context, u *update) []gate.Finding {
	d := u.Desired()
	inNamespace := func(namespace string) string {
		return fmt.Sprintf("the Services in namespace %q", text.Shorten(namespace))
	}
	services, gap := checkEach(ctx, u, d.Namespaces(append(slices.Clip(desired.WorkloadKinds), kinds.Service)...), inNamespace,
		func(namespace string) ([]desired.Object, error) { return servicesAtRisk(ctx, d, namespace) })

	name := func(service desired.Object) string { return "the pods of " + describe(u.New, service.Ref()) }
	findings, unread := checkEach(ctx, u, services, name, inTime(ctx, func(service desired.Object) ([]gate.Finding, error) { return lossesOf(ctx, u, service) }))
	return slices.Concat(findings, gap, unread)
}

// servicesAtRisk returns those that the update changes, or all if it takes a label or a port from some pods.
func servicesAtRisk(ctx context.Context, d *desired.Update, namespace string) ([]desired.Object, error) {
	if slices.ContainsFunc(d.Before.OwnWorkloads(namespace), func(old desired.Workload) bool { return d.Changes(old.Ref()) && losesLabelsOrPorts(d, old) }) {
		return d.After.List(ctx, kinds.Service, namespace)
	}
	return slices.DeleteFunc(slices.Clone(d.After.Own(kinds.Service, namespace)), func(service desired.Object) bool { return !d.Changes(service.Ref()) }), nil
}

func losesLabelsOrPorts(d *desired.Update, old desired.Workload) bool {
	updated := d.After.FromPayload(old.Ref())
	return !updated.Exists() || !labels.SelectorFromValidatedSet(old.PodLabels).Matches(d.After.Workload(updated).PodLabels) ||
		!reflect.DeepEqual(podspec.NamedPorts(podspec.Of(old.Unstructured)), podspec.NamedPorts(podspec.Of(updated.Unstructured)))
}

func lossesOf(ctx context.Context, u *update, obj desired.Object) ([]gate.Finding, error) {
	d := u.Desired()
	before, after := selectingService(d.Predecessor(ctx, obj)), selectingService(obj)
	if before == nil || after == nil {
		return nil, nil
	}
	find := func(earlier, later []desired.Workload) ([]gate.Finding, []desired.Workload) {
		had, has := desired.Selected(earlier, selectorOf(before)), desired.Selected(later, selectorOf(after))
		// A Job often shares the labels of a server, and does not take its place.
		if slices.ContainsFunc(had, func(w desired.Workload) bool { return !isBatch(w.Object) }) {
			has = slices.DeleteFunc(has, func(w desired.Workload) bool { return isBatch(w.Object) })
		}
		if len(has) == 0 {
			return []gate.Finding{{Object: key(obj.Ref()), Field: "spec.selector", Message: fmt.Sprintf("%s selects the pods of %s, and after this update it selects none.",
				describe(u.New, obj.Ref()), describeUsers(u, had))}}, had
		}
		return lostPorts(u, before, after, had, has), had
	}

	// The payload alone clears most Services.
	earlier, later := d.Before.OwnWorkloads(obj.GetNamespace()), d.After.OwnWorkloads(obj.GetNamespace())
	if findings, had := find(earlier, later); len(findings) == 0 || len(had) == 0 && reflect.DeepEqual(before.Spec, after.Spec) {
		return nil, nil
	}
	earlier, _ = d.Before.Workloads(ctx, obj.GetNamespace())
	later, err := d.After.Workloads(ctx, obj.GetNamespace())
	findings, had := find(earlier, later)
	if len(findings) == 0 || len(had) == 0 {
		return nil, nil
	}
	if err == nil && findings[0].Field == "spec.selector" {
		var served bool
		if served, err = hasOtherPods(ctx, d, after, earlier); served {
			return nil, nil
		}
	}
	if plan.IsUnexpected(err) {
		return nil, err
	}
	return findings, nil
}

// isBatch reports whether the object is a Job or CronJob, or a Job's pod.
func isBatch(obj desired.Object) bool {
	kind := obj.Ref().GroupKind()
	return kind == kinds.Job || kind == kinds.CronJob || obj.GetLabels()[batchv1.JobNameLabel] != ""
}

// selectingService returns nil unless the object is a Service that picks its pods.
func selectingService(obj desired.Object) *corev1.Service {
	var service corev1.Service
	if !obj.Exists() || kinds.Unmarshal(obj.Unstructured, &service) != nil || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return &service
}

func selectorOf(service *corev1.Service) labels.Selector {
	return labels.SelectorFromValidatedSet(service.Spec.Selector)
}

// hasOtherPods looks for live pods that no template tells of: those of an operator, or with a label that a controller
// adds. The pods of a workload that loses labels do not count.
func hasOtherPods(ctx context.Context, d *desired.Update, service *corev1.Service, earlier []desired.Workload) (bool, error) {
	// The selector becomes text, in which a value must not add to it. object-invalid reports one that is not valid.
	selector, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchLabels: service.Spec.Selector})
	if err != nil {
		return false, nil //nolint:nilerr // It selects nothing.
	}
	leaving := slices.DeleteFunc(slices.Clone(earlier), func(w desired.Workload) bool { return !d.Changes(w.Ref()) || !losesLabelsOrPorts(d, w) })
	pods, err := d.After.Others(ctx, plan.Selection{GroupVersionKind: kinds.Pod.WithVersion("v1"), Namespace: service.Namespace, Labels: selector.String()})
	return slices.ContainsFunc(pods, func(pod desired.Object) bool {
		phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase")
		hasEnded := pod.GetDeletionTimestamp() != nil || phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed)
		return !hasEnded && !isBatch(pod) && !slices.ContainsFunc(leaving, func(w desired.Workload) bool { return podspec.Selects(w.Unstructured, pod.GetLabels()) })
	}), err
}

// lostPorts reports the ports of a Service that led to a pod, and now target a name that none of its pods has.
func lostPorts(u *update, before, after *corev1.Service, had, has []desired.Workload) (findings []gate.Finding) {
	leadsTo := func(workloads []desired.Workload, port corev1.ServicePort) bool {
		named := podspec.NamedPort{Name: port.TargetPort.StrVal, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP)}
		return named.Name == "" || slices.ContainsFunc(workloads, func(w desired.Workload) bool {
			return slices.Contains(podspec.NamedPorts(podspec.Of(w.Unstructured)), named)
		})
	}
	ref := managedresources.Ref{GroupVersionKind: after.GroupVersionKind(), Namespace: after.Namespace, Name: after.Name}
	for i, port := range after.Spec.Ports {
		if !leadsTo(has, port) && slices.ContainsFunc(before.Spec.Ports, func(old corev1.ServicePort) bool {
			return (old.Port == port.Port || old.Name == port.Name) && leadsTo(had, old)
		}) {
			findings = append(findings, gate.Finding{Object: key(ref), Field: fmt.Sprintf("spec.ports[%d].targetPort", i), Message: fmt.Sprintf(
				"%s targets the port %s, and after this update the pods of %s have none of that name.",
				describe(u.New, ref), quoteName(port.TargetPort.StrVal, validation.IsValidPortName), describeUsers(u, has))})
		}
	}
	return findings
}

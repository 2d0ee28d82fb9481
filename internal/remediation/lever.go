package remediation

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// lever is the part of an object that pauses it.
type lever interface {
	// read reports whether the object is paused. recorded says whether healthgate has a record of pausing it.
	read(obj *unstructured.Unstructured, recorded bool) (paused, ours bool)
	// pull pauses the object, and notes what to restore.
	pull(obj *unstructured.Unstructured, record *v1alpha1.Pause)
	release(obj *unstructured.Unstructured, record v1alpha1.Pause)
}

const (
	// pausedAnnotation pauses a MachineHealthCheck of OpenShift or Cluster API by its presence.
	pausedAnnotation = "cluster.x-k8s.io/paused"
	pausedSwitch     = `%s.metadata.?annotations[?"` + pausedAnnotation + `"]`
	// ourValue is ignored by both. It shows when someone else has taken a pause over.
	ourValue = "healthgate"
)

type annotationLever struct{}

func (annotationLever) read(obj *unstructured.Unstructured, _ bool) (paused, ours bool) {
	value, paused := obj.GetAnnotations()[pausedAnnotation]
	return paused, value == ourValue
}

func (annotationLever) pull(obj *unstructured.Unstructured, _ *v1alpha1.Pause) {
	setAnnotation(obj, pausedAnnotation, ourValue)
}

func (annotationLever) release(obj *unstructured.Unstructured, _ v1alpha1.Pause) {
	setAnnotation(obj, pausedAnnotation, "")
}

// setAnnotation removes it if the value is empty.
func setAnnotation(obj *unstructured.Unstructured, key, value string) {
	if value == "" {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
		return
	}
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{key: value}))
}

// timeoutLever is in a part of the template that machine-controller-manager copies to the machines in place, and
// leaves out when it looks for a reason to roll them.
type timeoutLever struct{}

var timeoutField = []string{"spec", "template", "spec", "disableHealthTimeout"}

func (timeoutLever) read(obj *unstructured.Unstructured, recorded bool) (paused, ours bool) {
	paused, _, _ = unstructured.NestedBool(obj.Object, timeoutField...)
	return paused, paused && recorded
}

func (timeoutLever) pull(obj *unstructured.Unstructured, record *v1alpha1.Pause) {
	record.Restore = nil
	if previous, set, _ := unstructured.NestedBool(obj.Object, timeoutField...); set {
		record.Restore = &previous
	}
	_ = unstructured.SetNestedField(obj.Object, true, timeoutField...) // It fails only on what the CRD refuses anyway.
}

func (timeoutLever) release(obj *unstructured.Unstructured, record v1alpha1.Pause) {
	unstructured.RemoveNestedField(obj.Object, timeoutField...)
	if record.Restore != nil {
		_ = unstructured.SetNestedField(obj.Object, *record.Restore, timeoutField...) // The field was there just now.
	}
}
